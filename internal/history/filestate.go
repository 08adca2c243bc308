package history

import (
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// instant is seconds and nanoseconds.
type timestamp [2]int64

func timestampOf(t vfs.Time) timestamp { return timestamp{t.Sec, t.Nsec} }
func (i timestamp) vfsTime() *vfs.Time { return &vfs.Time{Sec: i[0], Nsec: i[1]} }

// stamp is enough of a file to tell whether someone has changed it. The zero stamp stands for no file.
type stamp struct {
	Mode  uint32    `json:"mode"`
	Size  int64     `json:"size"`
	Mtime timestamp `json:"mtime"`
}

func stampOf(attr *vfs.Attr) stamp {
	return stamp{attr.Mode, attr.Size, timestampOf(attr.Mtime)}.normalized()
}

// own leaves out a folder's size and time. Those follow its entries, which are compared one by one.
func (s stamp) normalized() stamp {
	if s.isDir() {
		return stamp{Mode: s.Mode}
	}
	return s
}

func (s stamp) kind() uint32    { return s.Mode & syscall.S_IFMT }
func (s stamp) isDir() bool     { return s.kind() == syscall.S_IFDIR }
func (s stamp) isRegular() bool { return s.kind() == syscall.S_IFREG }

// inode tells a file from all others, even one that has been given its number since.
type inodeID struct {
	// Dev is 0 for the root's own filesystem, whose number may differ after a reboot.
	Dev uint64 `json:"dev"`
	Ino uint64 `json:"ino"`
	// Born is zero on a filesystem that does not record it.
	Born timestamp `json:"born"`
}

// state is all of a file but its content.
type fileState struct {
	stamp
	inodeID
	UID    uint32     `json:"uid"`
	GID    uint32     `json:"gid"`
	Links  uint32     `json:"links"`
	Atime  timestamp  `json:"atime"`
	Ctime  timestamp  `json:"ctime"`
	Target quote.Text `json:"target,omitempty"`
	Xattrs []xattr    `json:"xattrs,omitempty"` // sorted by name
}

// ownStamp is the zero stamp for a nil state.
func (s *fileState) stampOrZero() stamp {
	if s == nil {
		return stamp{}
	}
	return s.normalized()
}

type xattr struct {
	Name  quote.Text `json:"name"`
	Value []byte     `json:"value"`
}

func sameXattrs(a, b []xattr) bool {
	return slices.EqualFunc(a, b, func(x, y xattr) bool { return x.Name == y.Name && slices.Equal(x.Value, y.Value) })
}
