package tmpfile

import (
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/fsops/placeholder"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Backend answers for the files that were made without a name, and passes all others on. It is safe for concurrent use.
type Backend struct {
	*placeholder.Backend
	spoolDir string

	mu sync.RWMutex // guards the maps, and each file's handles. No other lock is taken while it is held.
	// files has the open files by the ID that the kernel knows them by.
	files map[vfs.FileID]*file
	// linked has the IDs of their real files, which can change behind the node of their name.
	linked map[vfs.FileID]bool
}

// New keeps unnamed files in spoolDir, which must be out of the sandbox's reach.
func New(next *placeholder.Backend, spoolDir string) *Backend {
	return &Backend{Backend: next, spoolDir: spoolDir, files: map[vfs.FileID]*file{}, linked: map[vfs.FileID]bool{}}
}

// CreateUnnamed makes and opens a file that has no name. Where the policy allows no new file it gives EOPNOTSUPP,
// so that the program falls back on a named file, and is told why that is refused.
func (b *Backend) CreateUnnamed(c vfs.Caller, dir vfs.NodeRef, flags int, spec vfs.CreateSpec) (vfs.File, vfs.Attr, error) {
	if !b.Enforcer().Binding().AllowsFile(vfs.Join(dir.Path, vfs.UnmatchedName), groups.Create) {
		return nil, vfs.Attr{}, syscall.EOPNOTSUPP
	}
	if err := b.CheckDescriptors(); err != nil {
		return nil, vfs.Attr{}, err
	}
	content, err := os.OpenFile(b.spoolDir, unix.O_TMPFILE|os.O_RDWR|os.O_EXCL, 0o600)
	if err != nil {
		return nil, vfs.Attr{}, err
	}
	spool := &spoolFile{content: content, owner: c.Owner}
	attr, err := spool.setAttr(vfs.SetAttr{Mode: new(spec.Mode & 0o777 &^ spec.Umask)})
	if err != nil {
		spool.Close()
		return nil, attr, err
	}
	f := &file{backend: b, id: attr.FileID, accessMode: flags & syscall.O_ACCMODE, handles: 1, spool: spool}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.files[f.id] = f
	return f, attr, nil
}

// borrow returns the open file that a node stands for, or nil. The caller must close it.
func (b *Backend) borrow(node vfs.NodeRef) *file {
	if !node.Gone {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	f := b.files[node.FileID]
	if f != nil {
		f.handles++
	}
	return f
}

// release undoes borrow, or an open. It reports whether that was the last.
func (b *Backend) release(f *file) (isLast bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f.handles--
	if f.handles == 0 {
		delete(b.files, f.id)
	}
	return f.handles == 0
}

func (b *Backend) addLinked(id vfs.FileID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.linked[id] = true
}

func (b *Backend) removeLinked(id vfs.FileID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.linked, id)
}

// markIfLinked keeps the kernel from caching the attributes of a file that is still open from before it had a name.
func (b *Backend) markIfLinked(attr vfs.Attr, err error) (vfs.Attr, error) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	attr.Volatile = attr.Volatile || b.linked[attr.FileID]
	return attr, err
}

// Lookup describes what has a name.
func (b *Backend) Lookup(c vfs.Caller, at vfs.ChildRef) (vfs.Attr, error) {
	return b.markIfLinked(b.Backend.Lookup(c, at))
}

// Stat describes a file that was looked up.
func (b *Backend) Stat(node vfs.NodeRef) (vfs.Attr, error) {
	if f := b.borrow(node); f != nil {
		defer f.Close()
		return f.Stat()
	}
	return b.markIfLinked(b.Backend.Stat(node))
}

// Open opens a regular file. An unnamed one is reached through /proc/PID/fd.
func (b *Backend) Open(c vfs.Caller, node vfs.NodeRef, flags int) (vfs.File, vfs.Attr, error) {
	f := b.borrow(node)
	if f == nil {
		return b.Backend.Open(c, node, flags)
	}
	attr, err := f.Stat()
	if err == nil && flags&syscall.O_TRUNC != 0 {
		attr, err = f.setAttr(c, vfs.SetAttr{Size: new(int64(0)), Through: f})
	}
	if err != nil {
		f.Close()
		return nil, attr, err
	}
	return f, attr, nil
}

// SetAttr changes a file's size or metadata.
func (b *Backend) SetAttr(c vfs.Caller, node vfs.NodeRef, change vfs.SetAttr) (vfs.Attr, error) {
	if f := b.borrow(node); f != nil {
		defer f.Close()
		return f.setAttr(c, change)
	}
	return b.markIfLinked(b.Backend.SetAttr(c, node, change))
}

// Link gives a file a further name, or its first.
func (b *Backend) Link(c vfs.Caller, node vfs.NodeRef, to vfs.ChildRef) (vfs.Attr, error) {
	if f := b.borrow(node); f != nil {
		defer f.Close()
		return b.markIfLinked(f.link(c, to))
	}
	return b.Backend.Link(c, node, to)
}

func (b *Backend) isUnnamed(node vfs.NodeRef) bool {
	f := b.borrow(node)
	if f != nil {
		f.Close()
	}
	return f != nil
}

// GetXattr reads an extended attribute. An unnamed file has none.
func (b *Backend) GetXattr(c vfs.Caller, node vfs.NodeRef, name string, buf []byte) (int, error) {
	if b.isUnnamed(node) {
		return 0, syscall.ENODATA
	}
	return b.Backend.GetXattr(c, node, name, buf)
}

// ListXattr lists the extended attributes.
func (b *Backend) ListXattr(node vfs.NodeRef) ([]byte, error) {
	if b.isUnnamed(node) {
		return nil, nil
	}
	return b.Backend.ListXattr(node)
}

// SetXattr writes an extended attribute.
func (b *Backend) SetXattr(c vfs.Caller, node vfs.NodeRef, name string, value []byte, flags int) error {
	if b.isUnnamed(node) {
		return syscall.EOPNOTSUPP
	}
	return b.Backend.SetXattr(c, node, name, value, flags)
}

// RemoveXattr removes an extended attribute.
func (b *Backend) RemoveXattr(c vfs.Caller, node vfs.NodeRef, name string) error {
	if b.isUnnamed(node) {
		return syscall.ENODATA
	}
	return b.Backend.RemoveXattr(c, node, name)
}
