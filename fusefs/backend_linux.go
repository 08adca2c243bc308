package fusefs

import (
	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Backend judges and carries out operations. Its errors are errnos.
type Backend interface {
	looker
	opener
	namer
	describer
	watched
	// Await follows each vfs.ErrAsked, and lasts until a person has answered or gone is closed. With nil, the operation is tried again.
	Await(c vfs.Caller, gone <-chan struct{}) error
}

type looker interface {
	Lookup(c vfs.Caller, at vfs.ChildRef) (vfs.Attr, error)
	Stat(o vfs.NodeRef) (vfs.Attr, error)
	Readlink(o vfs.NodeRef) (string, error)
	List(c vfs.Caller, dir string) ([]vfs.Entry, error)
	Folder(dir vfs.NodeRef) (vfs.Folder, error)
	Statfs() (unix.Statfs_t, error)
}

type opener interface {
	Open(c vfs.Caller, o vfs.NodeRef, flags int) (vfs.File, vfs.Attr, error)
	Create(c vfs.Caller, at vfs.ChildRef, flags int, n vfs.CreateSpec) (vfs.File, vfs.Attr, error)
}

type namer interface {
	Make(c vfs.Caller, at vfs.ChildRef, n vfs.CreateSpec) (vfs.Attr, error)
	Link(c vfs.Caller, o vfs.NodeRef, to vfs.ChildRef) (vfs.Attr, error)
	Remove(c vfs.Caller, at vfs.ChildRef, isDir bool) (vfs.Unlinked, error)
	Rename(c vfs.Caller, from, to vfs.ChildRef, flags uint32) (vfs.Renamed, error)
	SyncDir(dir string) error
}

type describer interface {
	SetAttr(c vfs.Caller, o vfs.NodeRef, change vfs.SetAttr) (vfs.Attr, error)
	GetXattr(c vfs.Caller, o vfs.NodeRef, name string, buf []byte) (int, error)
	ListXattr(o vfs.NodeRef) ([]byte, error)
	SetXattr(c vfs.Caller, o vfs.NodeRef, name string, value []byte, flags int) error
	RemoveXattr(c vfs.Caller, o vfs.NodeRef, name string) error
}

// announcer is a Backend that can add a name to a listing during an operation on something else.
// The watcher would tell of that too late for the caller's next listing.
type announcer interface {
	// OnListingChange is given a function to call with the folder's path. A handler may call it.
	OnListingChange(func(dir string))
}

// watched is for keeping the caches true. Nothing from it is shown to anyone, so it records nothing.
type watched interface {
	Watch() (vfs.Watcher, error)
	Peek(at vfs.ChildRef) (vfs.Attr, error)
	Names(dir string) ([]string, error)
}
