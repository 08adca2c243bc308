package controlfs

import (
	"io"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Open opens a regular file that was looked up.
func (b *Backend) Open(c vfs.Caller, o vfs.NodeRef, flags int) (vfs.File, vfs.Attr, error) {
	if !isControlPath(o.Path) {
		return b.Backend.Open(c, o, flags)
	}
	attr, err := b.stat(o.Path)
	if err != nil {
		return nil, attr, err
	}
	if o.Path == query.File {
		handle, err := b.openQuery(c, attr)
		return handle, attr, err
	}
	if flags&(syscall.O_ACCMODE|syscall.O_TRUNC) != syscall.O_RDONLY {
		return nil, attr, b.refuseChange(c, authz.Open, o.Path, groups.Edit)
	}
	if text := controlFiles[indexOf(o.Path)].text; text != nil {
		return file{content: strings.NewReader(text(b)), attr: attr}, attr, nil
	}
	return file{content: b.program, attr: attr}, attr, nil
}

// file is a control file that is open for reading.
type file struct {
	content io.ReaderAt
	attr    vfs.Attr
}

func (f file) Read(_ vfs.Caller, buf []byte, offset int64) (int, error) {
	n, err := f.content.ReadAt(buf, offset)
	if err == io.EOF {
		err = nil
	}
	return n, err
}

func (f file) Stat() (vfs.Attr, error)                       { return f.attr, nil }
func (f file) Uncached() bool                                { return f.attr.Volatile }
func (file) WriteAt(vfs.Caller, []byte, int64) (int, error)  { return 0, syscall.EBADF }
func (file) Allocate(vfs.Caller, uint32, int64, int64) error { return syscall.EOPNOTSUPP }
func (file) Sync(bool) error                                 { return nil }
func (file) Flock(int) error                                 { return syscall.ENOLCK }
func (file) NewLocker(vfs.Caller) (vfs.Locker, error)        { return nil, syscall.ENOLCK }
func (file) Passthrough() bool                               { return false }
func (file) WithBackingFD(func(int) error) error             { return syscall.EBADF }
func (file) NeedsReadInspection() bool                       { return false }
func (file) MarkPassthrough()                                {}
func (file) Bind(uint64)                                     {}
func (file) MayClose()                                       {}
func (file) Close()                                          {}

// CopyTo returns EXDEV, which makes the kernel copy by reading and writing.
func (file) CopyTo(vfs.Caller, vfs.File, int64, int64, int) (int, error) { return 0, syscall.EXDEV }

// SeekRegion answers SEEK_DATA and SEEK_HOLE. A control file has no holes.
func (f file) SeekRegion(offset int64, whence int) (int64, error) {
	if offset >= f.attr.Size {
		return 0, syscall.ENXIO
	}
	if whence == unix.SEEK_HOLE {
		return f.attr.Size, nil
	}
	return offset, nil
}
