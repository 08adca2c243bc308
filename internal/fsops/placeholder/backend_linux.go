package placeholder

import (
	"sync"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/fsops/overlay"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Backend lays the placeholders over a tree. It is safe for concurrent use.
// Its methods take and return the file IDs that the kernel knows. Those of FS use the tree's. See [table] for when they differ.
type Backend struct {
	*overlay.FS
	table *table
	// renameMu is read-locked for a rename. It is write-locked while a write to an open placeholder creates
	// the real file, because during a write nothing else keeps the file's path from changing.
	renameMu sync.RWMutex
	// listingChanged is called with a directory in which a placeholder has become real.
	listingChanged func(dir string)
}

// New lays the placeholders over fs.
func New(fs *overlay.FS) *Backend {
	return &Backend{FS: fs, table: newTable(), listingChanged: func(string) {}}
}

// OnListingChange registers the function that invalidates the kernel's listing of a directory. Call it before the first operation.
func (b *Backend) OnListingChange(invalidate func(dir string)) { b.listingChanged = invalidate }

// Lookup returns the attributes of a directory entry.
func (b *Backend) Lookup(c vfs.Caller, at vfs.ChildRef) (vfs.Attr, error) {
	return b.lookup(at, func(at vfs.ChildRef) (vfs.Attr, error) { return b.FS.Lookup(c, at) })
}

// Peek is Lookup for the server's own use.
func (b *Backend) Peek(at vfs.ChildRef) (vfs.Attr, error) { return b.lookup(at, b.FS.Peek) }

// lookup finds a placeholder, or else calls lookupReal. If the host has a real file under a placeholder's name,
// that file replaces the placeholder, unless the policy hides it.
func (b *Backend) lookup(at vfs.ChildRef, lookupReal func(vfs.ChildRef) (vfs.Attr, error)) (vfs.Attr, error) {
	if p, found := b.table.findByName(at); found {
		attr, err := b.FS.Peek(b.table.hostChild(at))
		if err != nil {
			return p.attr, nil
		}
		b.table.replace(at, attr)
		return b.table.kernelAttr(attr), nil
	}
	if b.needsRealParent(at) {
		return vfs.Attr{}, syscall.ENOENT
	}
	attr, err := lookupReal(b.table.hostChild(at))
	return b.table.kernelAttr(attr), err
}

// needsRealParent reports whether at's directory is a placeholder, which must be materialized before a real file can have that name.
func (b *Backend) needsRealParent(at vfs.ChildRef) bool {
	return b.table.has(at.Folder)
}

// Stat describes a file that was looked up.
func (b *Backend) Stat(o vfs.NodeRef) (vfs.Attr, error) {
	if p, found := b.table.findByID(o.FileID); found {
		return p.attr, nil
	}
	attr, err := b.FS.Stat(b.table.hostNode(o))
	return b.table.kernelAttr(attr), err
}

// Readlink returns a symlink's target.
func (b *Backend) Readlink(o vfs.NodeRef) (string, error) {
	return b.FS.Readlink(b.table.hostNode(o))
}

// isPlaceholderDir reports whether dir is a placeholder, for the operations that have only a path and no file ID.
func (b *Backend) isPlaceholderDir(dir string) bool {
	p, found := b.table.findByPath(dir)
	if !found {
		return false
	}
	// ESTALE under a real parent means that the host has replaced the parent, and the new one may have a real directory of this name.
	_, err := b.FS.Peek(b.table.hostChild(p.name))
	return err != syscall.ESTALE || b.table.has(p.name.Folder)
}

// List returns a directory's entries. It leaves placeholders out, so that git and tar never see them.
func (b *Backend) List(c vfs.Caller, dir string) ([]vfs.Entry, error) {
	if b.isPlaceholderDir(dir) {
		return nil, nil
	}
	return b.FS.List(c, dir)
}

// Names is List for the server's own use.
func (b *Backend) Names(dir string) ([]string, error) {
	if b.isPlaceholderDir(dir) {
		return nil, nil
	}
	return b.FS.Names(dir)
}

// SyncDir makes a folder's entries durable.
func (b *Backend) SyncDir(dir string) error {
	if b.isPlaceholderDir(dir) {
		return nil
	}
	return b.FS.SyncDir(dir)
}

// Folder opens dir, for describing its entries.
func (b *Backend) Folder(dir vfs.NodeRef) (vfs.Folder, error) {
	if b.table.has(dir.FileID) {
		return folder{backend: b, dir: dir}, nil
	}
	real, err := b.FS.Folder(b.table.hostNode(dir))
	if err != nil {
		return nil, err
	}
	if !b.table.used.Load() {
		return real, nil
	}
	return folder{backend: b, dir: dir, real: real}, nil
}

// folder is an open directory that may contain placeholders.
type folder struct {
	backend *Backend
	dir     vfs.NodeRef
	// real is nil for a placeholder.
	real vfs.Folder
}

func (f folder) Stat(name string) (vfs.Attr, error) {
	b := f.backend
	at := f.dir.Child(name)
	_, isPlaceholder := b.table.findByName(at)
	if f.real == nil || isPlaceholder {
		return b.Peek(at)
	}
	attr, err := f.real.Stat(name)
	return b.table.kernelAttr(attr), err
}

func (f folder) Close() {
	if f.real != nil {
		f.real.Close()
	}
}

// Watch reports changes to the host's tree.
func (b *Backend) Watch() (vfs.Watcher, error) {
	real, err := b.FS.Watch()
	if err != nil {
		return nil, err
	}
	return watcher{Watcher: real, table: b.table}, nil
}

// watcher translates the kernel's file IDs for the host's watcher. Adding a placeholder fails, so the kernel caches its entries only briefly.
type watcher struct {
	vfs.Watcher
	table *table
}

func (w watcher) Add(dir vfs.NodeRef) (int32, error) { return w.Watcher.Add(w.table.hostNode(dir)) }
