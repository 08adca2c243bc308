package held

import (
	"sync"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/fsops"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Backend is an fsops.FS with the placeholders and the private files laid over its tree. It is safe for concurrent use.
// Its methods take and give the identities that the kernel has, and the router's those of the real files.
type Backend struct {
	*router
	table *table
	// renaming is read-locked for a rename. It is write-locked while a write to an open placeholder makes
	// the real file, because no path is pinned during a write.
	renaming sync.RWMutex
	// listingChanged is told of a folder in which a placeholder has become real.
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

// OnListingChange must be called before the first operation.
func (b *Backend) OnListingChange(tell func(dir string)) { b.listingChanged = tell }

// Lookup describes what has a name.
func (b *Backend) Lookup(c vfs.Caller, at vfs.ChildRef) (vfs.Attr, error) {
	attr, err := b.look(at, func(at vfs.ChildRef) (vfs.Attr, error) { return b.router.Lookup(c, at) })
	if err == syscall.ENOENT && b.hasCopyBeneath(at.Path) {
		// The private file needs a folder, which the host lacks.
		return b.addPlaceholder(c, at, vfs.CreateSpec{Mode: syscall.S_IFDIR | 0o755})
	}
	return attr, err
}

// Peek is Lookup for the server's own use.
func (b *Backend) Peek(at vfs.ChildRef) (vfs.Attr, error) { return b.look(at, b.router.Peek) }

// look prefers a real file to a placeholder, unless the policy hides the file.
func (b *Backend) look(at vfs.ChildRef, lookReal func(vfs.ChildRef) (vfs.Attr, error)) (vfs.Attr, error) {
	if p, found := b.table.named(at); found {
		attr, err := b.router.Peek(b.table.realName(at))
		if err != nil {
			return p.attr, nil
		}
		b.table.replace(at, attr)
		return b.table.shown(attr), nil
	}
	if b.needsFolder(at) {
		return vfs.Attr{}, syscall.ENOENT
	}
	attr, err := lookReal(b.table.realName(at))
	return b.table.shown(attr), err
}

// needsFolder reports whether a name's folder is a placeholder, and would have to be real for the name to be.
func (b *Backend) needsFolder(at vfs.ChildRef) bool {
	return b.table.has(at.Folder) && !b.private.Holds(at.Path)
}

// Stat describes a file that was looked up.
func (b *Backend) Stat(o vfs.NodeRef) (vfs.Attr, error) {
	if p, found := b.table.withID(o.FileID); found {
		return p.attr, nil
	}
	attr, err := b.router.Stat(b.table.realObject(o))
	return b.table.shown(attr), err
}

// Readlink gives a symlink's target.
func (b *Backend) Readlink(o vfs.NodeRef) (string, error) {
	return b.fsFor(o.Path).Readlink(b.table.realObject(o))
}

// isPlaceholderFolder is for the operations that name a folder by its path alone.
func (b *Backend) isPlaceholderFolder(dir string) bool {
	p, found := b.table.atPath(dir)
	if !found {
		return false
	}
	// The host may have replaced a folder above it, with one that has a real folder of that name.
	_, err := b.router.Peek(b.table.realName(p.name))
	return err != syscall.ESTALE || b.table.has(p.name.Folder)
}

// List leaves placeholders out, so that git and tar never meet them.
func (b *Backend) List(c vfs.Caller, dir string) ([]vfs.Entry, error) {
	if b.isPlaceholderFolder(dir) {
		return b.Enforcer().WithPrivateEntries(dir, nil), nil
	}
	return b.router.List(c, dir)
}

// Names is List for the server's own use.
func (b *Backend) Names(dir string) ([]string, error) {
	if b.isPlaceholderFolder(dir) {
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
	if b.isPlaceholderFolder(dir) {
		return nil
	}
	return b.router.SyncDir(dir)
}

// Folder opens dir, for describing its entries.
func (b *Backend) Folder(dir vfs.NodeRef) (vfs.Folder, error) {
	if b.table.has(dir.FileID) {
		return folder{backend: b, dir: dir}, nil
	}
	real, err := b.router.Folder(b.table.realObject(dir))
	if err != nil || !b.table.used.Load() && !b.private.HasFilesIn(dir.Path) {
		return real, err
	}
	return folder{backend: b, dir: dir, real: real}, nil
}

// folder is an open folder that may have held files in it.
type folder struct {
	backend *Backend
	dir     vfs.NodeRef
	// real is nil for a placeholder.
	real vfs.Folder
}

func (f folder) Stat(name string) (vfs.Attr, error) {
	b := f.backend
	at := f.dir.Child(name)
	_, isPlaceholder := b.table.named(at)
	if f.real == nil || isPlaceholder || b.private.Holds(at.Path) {
		return b.Peek(at)
	}
	attr, err := f.real.Stat(name)
	return b.table.shown(attr), err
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

// watcher cannot watch a placeholder, so the kernel caches what is in one only briefly.
type watcher struct {
	vfs.Watcher
	table *table
}

func (w watcher) Add(dir vfs.NodeRef) (int32, error) { return w.Watcher.Add(w.table.realObject(dir)) }
