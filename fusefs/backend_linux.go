package fusefs

import (
	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Backend authorizes and carries out operations. Its errors are errnos.
type Backend interface {
	lookupBackend
	openBackend
	namespaceBackend
	attrBackend
	watchBackend
	// Await is called after each vfs.ErrRetry, with nothing pinned. It blocks until there is news, such as
	// a person's answer, or until gone is closed. If it returns nil, the operation is tried again.
	Await(c vfs.Caller, gone <-chan struct{}) error
	// Finish is called for every request, by the number in its vfs.Caller, once it holds no lock and before it is answered.
	Finish(request uint64)
}

type lookupBackend interface {
	Lookup(c vfs.Caller, at vfs.ChildRef) (vfs.Attr, error)
	Stat(o vfs.NodeRef) (vfs.Attr, error)
	Readlink(o vfs.NodeRef) (string, error)
	List(c vfs.Caller, dir string) ([]vfs.Entry, error)
	Folder(dir vfs.NodeRef) (vfs.Folder, error)
	Statfs() (unix.Statfs_t, error)
}

type openBackend interface {
	Open(c vfs.Caller, o vfs.NodeRef, flags int) (vfs.File, vfs.Attr, error)
	Create(c vfs.Caller, at vfs.ChildRef, flags int, n vfs.CreateSpec) (vfs.File, vfs.Attr, error)
	// CreateUnnamed is O_TMPFILE. The file counts as one that was unlinked from at, until Link gives it a name.
	CreateUnnamed(c vfs.Caller, at vfs.ChildRef, flags int, n vfs.CreateSpec) (vfs.File, vfs.Attr, error)
}

type namespaceBackend interface {
	Make(c vfs.Caller, at vfs.ChildRef, n vfs.CreateSpec) (vfs.Attr, error)
	Link(c vfs.Caller, o vfs.NodeRef, to vfs.ChildRef) (vfs.Attr, error)
	Remove(c vfs.Caller, at vfs.ChildRef, isDir bool) (vfs.Unlinked, error)
	Rename(c vfs.Caller, from, to vfs.ChildRef, flags uint32) (vfs.Renamed, error)
	SyncDir(dir string) error
}

type attrBackend interface {
	SetAttr(c vfs.Caller, o vfs.NodeRef, change vfs.SetAttr) (vfs.Attr, error)
	GetXattr(c vfs.Caller, o vfs.NodeRef, name string, buf []byte) (int, error)
	ListXattr(o vfs.NodeRef) ([]byte, error)
	SetXattr(c vfs.Caller, o vfs.NodeRef, name string, value []byte, flags int) error
	RemoveXattr(c vfs.Caller, o vfs.NodeRef, name string) error
}

// listingNotifier is a Backend that can add a name to a directory during an operation on something else.
// The watcher would report that too late for the caller's next listing.
type listingNotifier interface {
	// OnListingChange registers a function to call with the directory's path. It is safe to call that from a request handler.
	OnListingChange(func(dir string))
}

// watchBackend serves cache invalidation. No caller sees its results, so it writes nothing to the audit log.
type watchBackend interface {
	Watch() (vfs.Watcher, error)
	Peek(at vfs.ChildRef) (vfs.Attr, error)
	Names(dir string) ([]string, error)
}
