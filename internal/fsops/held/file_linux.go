package held

import (
	"sync"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Open opens a regular file that was looked up. Opening a placeholder to write creates the real file.
func (b *Backend) Open(c vfs.Caller, o vfs.NodeRef, flags int) (vfs.File, vfs.Attr, error) {
	p, found := b.table.withID(o.FileID)
	switch {
	case !found:
		file, attr, err := b.router.Open(c, b.table.realObject(o), flags)
		return file, b.table.shown(attr), err
	case flags&syscall.O_ACCMODE == syscall.O_RDONLY:
		return &emptyFile{backend: b, attr: p.attr, flags: flags}, p.attr, nil
	case o.Gone:
		return nil, vfs.Attr{}, syscall.ESTALE
	}
	return b.openAsReal(c, p, flags)
}

// openAsReal creates and opens the real file in a placeholder's stead.
func (b *Backend) openAsReal(c vfs.Caller, p placeholder, flags int) (vfs.File, vfs.Attr, error) {
	file, attr, err := b.createReal(c, p.name, flags, vfs.CreateSpec{Mode: p.attr.Mode})
	if err == nil {
		b.announce(p.name)
	}
	return file, attr, err
}

// emptyFile is an open placeholder. If its creator writes to it, it stands for the real file from then on.
type emptyFile struct {
	backend *Backend
	attr    vfs.Attr
	flags   int

	mu       sync.Mutex // guards the fields below, and is taken before Backend.renaming
	real     vfs.File
	node     uint64
	mayClose bool
}

// opened gives the real file, or nil if nothing has been written.
func (f *emptyFile) opened() vfs.File {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.real
}

// openReal gives the real file, which the first call creates through the enforcer.
func (f *emptyFile) openReal(c vfs.Caller) (vfs.File, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.real != nil {
		return f.real, nil
	}
	b := f.backend
	b.renaming.Lock()
	defer b.renaming.Unlock()
	p, found := b.table.withID(f.attr.FileID)
	if !found {
		return nil, syscall.ESTALE
	}
	file, _, err := b.openAsReal(c, p, f.flags)
	if err == vfs.ErrRetry {
		// A write cannot wait for a person, so the request is withdrawn.
		withdrawn := make(chan struct{})
		close(withdrawn)
		_ = b.Await(c, withdrawn)
		err = syscall.EACCES
	}
	if err != nil {
		return nil, err
	}
	file.Bind(f.node)
	if f.mayClose {
		file.MayClose()
	}
	f.real = file
	return file, nil
}

func (f *emptyFile) WriteAt(c vfs.Caller, data []byte, offset int64) (int, error) {
	file, err := f.openReal(c)
	if err != nil {
		return 0, err
	}
	return file.WriteAt(c, data, offset)
}

func (f *emptyFile) Read(c vfs.Caller, buf []byte, offset int64) (int, error) {
	if file := f.opened(); file != nil {
		return file.Read(c, buf, offset)
	}
	return 0, nil
}

func (f *emptyFile) Stat() (vfs.Attr, error) {
	if file := f.opened(); file != nil {
		return file.Stat()
	}
	return f.attr, nil
}

func (f *emptyFile) SeekRegion(offset int64, whence int) (int64, error) {
	if file := f.opened(); file != nil {
		return file.SeekRegion(offset, whence)
	}
	return 0, syscall.ENXIO
}

func (f *emptyFile) Sync(dataOnly bool) error {
	if file := f.opened(); file != nil {
		return file.Sync(dataOnly)
	}
	return nil
}

func (f *emptyFile) Bind(node uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.node = node
}

func (f *emptyFile) MayClose() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.mayClose = true
	if f.real != nil {
		f.real.MayClose()
	}
}

func (f *emptyFile) Close() {
	if file := f.opened(); file != nil {
		file.Close()
	}
}

// Uncached keeps its empty reads out of the kernel's cache, which the real file will share.
func (*emptyFile) Uncached() bool { return true }

// CopyTo has the kernel copy by reading and writing.
func (*emptyFile) CopyTo(vfs.Caller, vfs.File, int64, int64, int) (int, error) {
	return 0, syscall.EXDEV
}

func (*emptyFile) Allocate(vfs.Caller, uint32, int64, int64) error { return syscall.EOPNOTSUPP }
func (*emptyFile) Flock(int) error                                 { return syscall.ENOLCK }
func (*emptyFile) NewLocker(vfs.Caller) (vfs.Locker, error)        { return nil, syscall.ENOLCK }
func (*emptyFile) NeedsReadInspection() bool                       { return false }
func (*emptyFile) Passthrough() bool                               { return false }
func (*emptyFile) WithBackingFD(func(int) error) error             { return syscall.EBADF }
func (*emptyFile) MarkPassthrough()                                {}
