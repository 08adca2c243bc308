package held

import (
	"sync"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/fsops"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Backend is an fsops.FS with the placeholders and the private files laid over its tree. It is safe for concurrent use.
// Its methods take and return the file IDs that the kernel knows. The router's methods use the host's. See [table] for when they differ.
type Backend struct {
	*router
	table *table
	// renameMu is read-locked for a rename. It is write-locked while a write to an open placeholder creates
	// the real file, because during a write nothing else keeps the file's path from changing.
	renameMu sync.RWMutex
	// listingChanged is called with a directory in which a placeholder has become real.
	listingChanged func(dir string)
}

// New lays the held files over fs.
func New(fs *fsops.FS) *Backend {
	r := &router{FS: fs}
	if private, copies := fs.Enforcer().Copies(); private != nil {
		r.private = private
		r.copies = fsops.New(copies)
	}
	return &Backend{router: r, table: newTable(), listingChanged: func(string) {}}
}

// OnListingChange registers the function that invalidates the kernel's listing of a directory. Call it before the first operation.
func (b *Backend) OnListingChange(invalidate func(dir string)) { b.listingChanged = invalidate }

// Lookup returns the attributes of a directory entry.
func (b *Backend) Lookup(c vfs.Caller, at vfs.ChildRef) (vfs.Attr, error) {
	attr, err := b.lookup(at, func(at vfs.ChildRef) (vfs.Attr, error) { return b.router.Lookup(c, at) })
	if err == syscall.ENOENT && b.hasCopyBeneath(at.Path) {
		// A private file exists beneath a directory that the host lacks, so show that directory as a placeholder.
		return b.addPlaceholder(c, at, vfs.CreateSpec{Mode: syscall.S_IFDIR | 0o755})
	}
	return attr, err
}

// Peek is Lookup for the server's own use.
func (b *Backend) Peek(at vfs.ChildRef) (vfs.Attr, error) { return b.lookup(at, b.router.Peek) }

// lookup finds a placeholder, or else calls lookupReal. If the host has a real file under a placeholder's name,
// that file replaces the placeholder, unless the policy hides it.
func (b *Backend) lookup(at vfs.ChildRef, lookupReal func(vfs.ChildRef) (vfs.Attr, error)) (vfs.Attr, error) {
	if p, found := b.table.findByName(at); found {
		attr, err := b.router.Peek(b.table.hostChild(at))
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
	return b.table.has(at.Folder) && !b.private.Holds(at.Path)
}

// Stat describes a file that was looked up.
func (b *Backend) Stat(o vfs.NodeRef) (vfs.Attr, error) {
	if p, found := b.table.findByID(o.FileID); found {
		return p.attr, nil
	}
	attr, err := b.router.Stat(b.table.hostNode(o))
	return b.table.kernelAttr(attr), err
}

// Readlink returns a symlink's target.
func (b *Backend) Readlink(o vfs.NodeRef) (string, error) {
	return b.fsFor(o.Path).Readlink(b.table.hostNode(o))
}

// isPlaceholderDir reports whether dir is a placeholder, for the operations that have only a path and no file ID.
func (b *Backend) isPlaceholderDir(dir string) bool {
	p, found := b.table.findByPath(dir)
	if !found {
		return false
	}
	// ESTALE under a real parent means that the host has replaced the parent, and the new one may have a real directory of this name.
	_, err := b.router.Peek(b.table.hostChild(p.name))
	return err != syscall.ESTALE || b.table.has(p.name.Folder)
}

// List returns a directory's entries. It leaves placeholders out, so that git and tar never see them.
func (b *Backend) List(c vfs.Caller, dir string) ([]vfs.Entry, error) {
	if b.isPlaceholderDir(dir) {
		return b.Enforcer().WithPrivateEntries(dir, nil), nil
	}
	return b.router.List(c, dir)
}

// Names is List for the server's own use.
func (b *Backend) Names(dir string) ([]string, error) {
	if b.isPlaceholderDir(dir) {
		return nil, nil
	}
	return b.router.Names(dir)
}

// SyncDir makes a folder's entries durable.
func (b *Backend) SyncDir(dir string) error {
	if b.private.HasFilesIn(dir) {
		if err := b.copies.SyncDir(dir); err != nil {
			return err
		}
	}
	if b.isPlaceholderDir(dir) {
		return nil
	}
	return b.router.SyncDir(dir)
}

// Folder opens dir, for describing its entries.
func (b *Backend) Folder(dir vfs.NodeRef) (vfs.Folder, error) {
	if b.table.has(dir.FileID) {
		return folder{backend: b, dir: dir}, nil
	}
	real, err := b.router.Folder(b.table.hostNode(dir))
	if err != nil {
		return nil, err
	}
	if !b.table.used.Load() && !b.private.HasFilesIn(dir.Path) {
		return real, nil
	}
	return folder{backend: b, dir: dir, real: real}, nil
}

// folder is an open directory that may contain placeholders or private files.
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
	if f.real == nil || isPlaceholder || b.private.Holds(at.Path) {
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
	real, err := b.router.Watch()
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
