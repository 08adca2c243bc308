package placeholder

import (
	"sync"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Open opens a regular file that was looked up. Opening a placeholder to write creates the real file.
func (b *Backend) Open(c vfs.Caller, o vfs.NodeRef, flags int) (vfs.File, vfs.Attr, error) {
	p, found := b.table.findByID(o.FileID)
	switch {
	case !found:
		file, attr, err := b.FS.Open(c, b.table.hostNode(o), flags)
		return file, b.table.kernelAttr(attr), err
	case flags&syscall.O_ACCMODE == syscall.O_RDONLY:
		return &placeholderFile{backend: b, attr: p.attr, flags: flags}, p.attr, nil
	case o.Gone:
		return nil, vfs.Attr{}, syscall.ESTALE
	}
	return b.openAsReal(c, p, flags)
}

// openAsReal creates and opens the real file that replaces a placeholder.
func (b *Backend) openAsReal(c vfs.Caller, p placeholder, flags int) (vfs.File, vfs.Attr, error) {
	file, attr, err := b.createReal(c, p.name, flags, vfs.CreateSpec{Mode: p.attr.Mode})
	if err == nil {
		b.invalidateListing(p.name)
	}
	return file, attr, err
}

// placeholderFile is an open placeholder. The first write to it creates the real file, to which it forwards every call from then on.
type placeholderFile struct {
	backend *Backend
	attr    vfs.Attr
	flags   int

	mu   sync.Mutex // guards the fields below
	real vfs.File
	// node and mayClose remember the calls of Bind and MayClose, to repeat them on the real file.
	node     uint64
	mayClose bool
}

// realFile returns the real file, or nil if nothing has been written.
func (f *placeholderFile) realFile() vfs.File {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.real
}

// openReal returns the real file, which the first call creates through the enforcer.
func (f *placeholderFile) openReal(c vfs.Caller) (vfs.File, error) {
	file, err := f.createOnce(c)
	if err == vfs.ErrRetry {
		// The policy asks for approval, but a write cannot wait for a person. Withdraw the request, with no lock held.
		gone := make(chan struct{})
		close(gone)
		_ = f.backend.Await(c, gone)
		return nil, syscall.EACCES
	}
	return file, err
}

// createOnce is the part of openReal that runs under locks.
func (f *placeholderFile) createOnce(c vfs.Caller) (vfs.File, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.real != nil {
		return f.real, nil
	}
	b := f.backend
	b.renameMu.Lock()
	defer b.renameMu.Unlock()
	p, found := b.table.findByID(f.attr.FileID)
	if !found {
		return nil, syscall.ESTALE
	}
	file, _, err := b.openAsReal(c, p, f.flags)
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

func (f *placeholderFile) WriteAt(c vfs.Caller, data []byte, offset int64) (int, error) {
	file, err := f.openReal(c)
	if err != nil {
		return 0, err
	}
	return file.WriteAt(c, data, offset)
}

func (f *placeholderFile) Read(c vfs.Caller, buf []byte, offset int64) (int, error) {
	if file := f.realFile(); file != nil {
		return file.Read(c, buf, offset)
	}
	return 0, nil
}

func (f *placeholderFile) Stat() (vfs.Attr, error) {
	if file := f.realFile(); file != nil {
		return file.Stat()
	}
	return f.attr, nil
}

func (f *placeholderFile) SeekRegion(offset int64, whence int) (int64, error) {
	if file := f.realFile(); file != nil {
		return file.SeekRegion(offset, whence)
	}
	return 0, syscall.ENXIO
}

func (f *placeholderFile) Sync(dataOnly bool) error {
	if file := f.realFile(); file != nil {
		return file.Sync(dataOnly)
	}
	return nil
}

func (f *placeholderFile) Bind(node uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.node = node
}

func (f *placeholderFile) MayClose() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.mayClose = true
	if f.real != nil {
		f.real.MayClose()
	}
}

func (f *placeholderFile) Flush(c vfs.Caller) {
	if file, ok := f.realFile().(vfs.Flusher); ok {
		file.Flush(c)
	}
}

func (f *placeholderFile) Close() {
	if file := f.realFile(); file != nil {
		file.Close()
	}
}

// Uncached keeps a placeholder's empty reads out of the kernel's cache, which the real file will share.
func (*placeholderFile) Uncached() bool { return true }

// CopyTo returns EXDEV, which makes the kernel copy by reading and writing.
func (*placeholderFile) CopyTo(vfs.Caller, vfs.File, int64, int64, int) (int, error) {
	return 0, syscall.EXDEV
}

func (*placeholderFile) Allocate(vfs.Caller, uint32, int64, int64) error { return syscall.EOPNOTSUPP }
func (*placeholderFile) Flock(int) error                                 { return syscall.ENOLCK }
func (*placeholderFile) NewLocker(vfs.Caller) (vfs.Locker, error)        { return nil, syscall.ENOLCK }
func (*placeholderFile) NeedsReadInspection() bool                       { return false }
func (*placeholderFile) Passthrough() bool                               { return false }
func (*placeholderFile) WithBackingFD(func(int) error) error             { return syscall.EBADF }
func (*placeholderFile) MarkPassthrough()                                {}
