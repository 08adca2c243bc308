package history

import (
	"bufio"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// The journal's facts. A file is known by a number, since it may have several names,
// and inode numbers come round again. Number 0 is no file.
const (
	factFile    = "file"    // File was in State
	factWas     = "was"     // Path led to File
	factMoving  = "moving"  // Path is about to lead elsewhere
	factNow     = "now"     // the session left Path leading to File
	factFound   = "found"   // someone else had put File at Path since
	factWriting = "writing" // File is about to change
	factLeft    = "left"    // the session left File with Stamp
	factLost    = "lost"    // File's content could not be kept, for Reason
	factUndoing = "undoing" // an undo is about to change Path
	factUndone  = "undone"  // it has finished with Path
)

type fact struct {
	Fact   string     `json:"fact"`
	Path   quote.Text `json:"path"`
	File   int        `json:"file"`
	State  *state     `json:"state"`
	Stamp  *stamp     `json:"stamp"`
	Reason quote.Text `json:"reason"`
}

// instant is seconds and nanoseconds.
type instant [2]int64

func instantOf(t vfs.Time) instant { return instant{t.Sec, t.Nsec} }
func (i instant) time() *vfs.Time  { return &vfs.Time{Sec: i[0], Nsec: i[1]} }

// stamp is enough of a file to tell whether someone has changed it.
type stamp struct {
	Mode  uint32  `json:"mode"`
	Size  int64   `json:"size"`
	Mtime instant `json:"mtime"`
}

// stampOf leaves out what a folder's entries alter, as those are judged one by one.
func stampOf(attr *vfs.Attr) stamp {
	return stamp{attr.Mode, attr.Size, instantOf(attr.Mtime)}.own()
}

func (s stamp) own() stamp {
	if s.isDir() {
		return stamp{Mode: s.Mode}
	}
	return s
}

func (s stamp) kind() uint32    { return s.Mode & syscall.S_IFMT }
func (s stamp) isDir() bool     { return s.kind() == syscall.S_IFDIR }
func (s stamp) isRegular() bool { return s.kind() == syscall.S_IFREG }

// inode tells a file from all others, even one that has been given its number since.
type inode struct {
	// Dev is 0 for the root's own filesystem, whose number may differ after a reboot.
	Dev  uint64  `json:"dev"`
	Ino  uint64  `json:"ino"`
	Born instant `json:"born"`
}

// state is all of a file but its content.
type state struct {
	stamp
	inode
	UID    uint32     `json:"uid"`
	GID    uint32     `json:"gid"`
	Links  uint32     `json:"links"`
	Atime  instant    `json:"atime"`
	Ctime  instant    `json:"ctime"`
	Target quote.Text `json:"target,omitempty"`
	Xattrs []xattr    `json:"xattrs,omitempty"` // sorted by name
}

type xattr struct {
	Name  quote.Text `json:"name"`
	Value []byte     `json:"value"`
}

func sameXattrs(a, b []xattr) bool {
	return slices.EqualFunc(a, b, func(x, y xattr) bool { return x.Name == y.Name && slices.Equal(x.Value, y.Value) })
}

// appendTo spares the facts of every new file the cost of reflection.
func (f fact) appendTo(b []byte) []byte {
	b = append(append(append(b, `{"fact":"`...), f.Fact...), '"')
	if f.Path != "" {
		b = f.Path.AppendJSON(append(b, `,"path":`...))
	}
	if f.File != 0 {
		b = strconv.AppendInt(append(b, `,"file":`...), int64(f.File), 10)
	}
	if f.State != nil {
		encoded, _ := json.Marshal(f.State) // it holds only numbers and text
		b = append(append(b, `,"state":`...), encoded...)
	}
	if s := f.Stamp; s != nil {
		b = strconv.AppendUint(append(b, `,"stamp":{"mode":`...), uint64(s.Mode), 10)
		b = strconv.AppendInt(append(b, `,"size":`...), s.Size, 10)
		b = strconv.AppendInt(append(b, `,"mtime":[`...), s.Mtime[0], 10)
		b = append(strconv.AppendInt(append(b, ','), s.Mtime[1], 10), "]}"...)
	}
	if f.Reason != "" {
		b = f.Reason.AppendJSON(append(b, `,"reason":`...))
	}
	return append(b, "}\n"...)
}

// readFacts gives each fact to take, and counts the lines that are none or that it rejects.
// A last line with no end is not counted: its change was never made.
func readFacts(journal io.Reader, take func(*fact) bool) (damaged int, err error) {
	lines := bufio.NewReader(journal)
	for {
		line, err := lines.ReadBytes('\n')
		if err == io.EOF {
			return damaged, nil
		} else if err != nil {
			return damaged, err
		}
		var f fact
		if json.Unmarshal(line, &f) != nil || !take(&f) {
			damaged++
		}
	}
}
