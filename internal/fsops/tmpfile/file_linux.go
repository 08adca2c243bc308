package tmpfile

import (
	"sync"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// file is a file that was made with O_TMPFILE. All of its handles share it.
type file struct {
	backend    *Backend
	id         vfs.FileID
	accessMode int
	handles    int // guarded by Backend.mu

	// mu guards the fields below. It is write-locked for a link, so that no write is lost during the copy.
	// It is taken before the locks of package placeholder.
	mu sync.RWMutex
	// spool stays open after the link, since the file's locks are taken on it.
	spool *spoolFile
	// real and name are set by the link.
	real vfs.File
	name vfs.NodeRef
	node uint64
}

// current returns the file that has the content now. The caller holds mu.
func (f *file) current() content {
	if f.real != nil {
		return f.real
	}
	return f.spool
}

// link creates the real file, and gives it the content.
func (f *file) link(c vfs.Caller, to vfs.ChildRef) (vfs.Attr, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	next := f.backend.Backend
	if f.real != nil {
		return next.Link(c, f.name, to)
	}
	spooled, err := f.spool.Stat()
	if err != nil {
		return spooled, err
	}
	real, attr, err := next.Create(c, to, f.accessMode|syscall.O_EXCL, vfs.CreateSpec{Mode: spooled.Mode})
	if err != nil {
		return attr, err
	}
	name := vfs.NodeRef{Path: to.Path, FileID: attr.FileID, Kind: syscall.S_IFREG}
	if err := f.spool.copyTo(c, real); err != nil {
		real.Close()
		removed, _ := next.Remove(c, to, false) // a guard's rollback may have removed it already
		removed.Close()
		return vfs.Attr{}, err
	}
	real.Bind(f.node)
	f.real = real
	f.name = name
	f.backend.addLinked(name.FileID)
	_ = f.spool.content.Truncate(0) // only frees the space
	if f.spool.hasSetTimes {
		return next.SetAttr(c, name, vfs.SetAttr{Atime: &spooled.Atime, Mtime: &spooled.Mtime})
	}
	return real.Stat()
}

func (f *file) setAttr(c vfs.Caller, change vfs.SetAttr) (attr vfs.Attr, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.real == nil {
		attr, err = f.spool.setAttr(change)
	} else {
		if change.Through != nil {
			change.Through = f.real
		}
		attr, err = f.backend.Backend.SetAttr(c, f.name, change)
	}
	attr.Volatile = true
	return attr, err
}

func (f *file) Stat() (vfs.Attr, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	attr, err := f.current().Stat()
	attr.Volatile = true
	return attr, err
}

func (f *file) Read(c vfs.Caller, buf []byte, offset int64) (int, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.current().Read(c, buf, offset)
}

func (f *file) WriteAt(c vfs.Caller, data []byte, offset int64) (int, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.current().WriteAt(c, data, offset)
}

func (f *file) Allocate(c vfs.Caller, mode uint32, offset, size int64) error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.current().Allocate(c, mode, offset, size)
}

func (f *file) SeekRegion(offset int64, whence int) (int64, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.current().SeekRegion(offset, whence)
}

func (f *file) Sync(dataOnly bool) error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.current().Sync(dataOnly)
}

func (f *file) Bind(node uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.node = node
}

func (f *file) MayClose() {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.real != nil {
		f.real.MayClose()
	}
}

func (f *file) Flush(c vfs.Caller) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if flusher, ok := f.real.(vfs.Flusher); ok {
		flusher.Flush(c)
	}
}

// Close releases one handle.
func (f *file) Close() {
	if !f.backend.release(f) {
		return
	}
	f.spool.Close()
	if f.real != nil {
		f.real.Close()
		f.backend.removeLinked(f.name.FileID)
	}
}

func (f *file) Flock(how int) error { return tree.Borrow(f.spool.content).Flock(how) }

func (f *file) NewLocker(vfs.Caller) (vfs.Locker, error) {
	const mayWrite = true
	if f.backend.CheckDescriptors() != nil {
		return nil, syscall.ENOLCK
	}
	return tree.Borrow(f.spool.content).NewLocker(mayWrite)
}

// CopyTo returns EXDEV, which makes the kernel copy by reading and writing.
func (*file) CopyTo(vfs.Caller, vfs.File, int64, int64, int) (int, error) { return 0, syscall.EXDEV }

func (*file) Uncached() bool                      { return false }
func (*file) NeedsReadInspection() bool           { return false }
func (*file) Passthrough() bool                   { return false }
func (*file) WithBackingFD(func(int) error) error { return syscall.EBADF }
func (*file) MarkPassthrough()                    {}
