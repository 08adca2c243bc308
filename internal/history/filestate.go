package history

import (
	"slices"
	"syscall"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// timestamp is seconds and nanoseconds since the epoch.
type timestamp [2]int64

func timestampOf(t vfs.Time) timestamp { return timestamp{t.Sec, t.Nsec} }
func (t timestamp) vfsTime() *vfs.Time { return &vfs.Time{Sec: t[0], Nsec: t[1]} }

func (t timestamp) time() time.Time { return time.Unix(t[0], t[1]) }

// stamp is the metadata that is compared to tell whether someone has changed a file. The zero stamp stands for no file.
type stamp struct {
	Mode  uint32    `json:"mode"`
	Size  int64     `json:"size"`
	Mtime timestamp `json:"mtime"`
}

func stampOf(attr *vfs.Attr) stamp {
	return stamp{Mode: attr.Mode, Size: attr.Size, Mtime: timestampOf(attr.Mtime)}.normalized()
}

// normalized clears a folder's size and mtime. They change with the folder's entries, which are compared one by one.
func (s stamp) normalized() stamp {
	if s.isDir() {
		return stamp{Mode: s.Mode}
	}
	return s
}

func (s stamp) kind() uint32    { return s.Mode & syscall.S_IFMT }
func (s stamp) isDir() bool     { return s.kind() == syscall.S_IFDIR }
func (s stamp) isRegular() bool { return s.kind() == syscall.S_IFREG }

// inodeID identifies a file. The birth time tells it from a later file that reuses its inode number.
type inodeID struct {
	// Dev is 0 for the root's own filesystem, whose number may differ after a reboot.
	Dev uint64 `json:"dev"`
	Ino uint64 `json:"ino"`
	// Born is zero on a filesystem that does not record it.
	Born timestamp `json:"born"`
}

// fileState is a file's metadata: everything that undo restores except the content.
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

// stampOrZero returns the normalized stamp, or the zero stamp if s is nil.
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
