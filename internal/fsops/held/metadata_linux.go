package held

import (
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// SetAttr changes a file's size or metadata. A placeholder stays one for as long as it is empty.
func (b *Backend) SetAttr(c vfs.Caller, o vfs.NodeRef, change vfs.SetAttr) (vfs.Attr, error) {
	grows := change.Size != nil && *change.Size > 0
	if !grows && b.table.has(o.FileID) {
		attr, found := b.table.update(o.FileID, func(attr *vfs.Attr) { apply(attr, change) })
		if found {
			return attr, nil
		}
	}
	var err error
	if file, ok := change.Through.(*emptyFile); ok {
		change.Through, err = file.openReal(c)
	} else {
		err = b.materializeObject(c, o)
	}
	if err != nil {
		return vfs.Attr{}, err
	}
	attr, err := b.router.SetAttr(c, b.table.realObject(o), change)
	return b.table.shown(attr), err
}

// apply ignores the owner: the real file would be its creator's in any case.
func apply(attr *vfs.Attr, change vfs.SetAttr) {
	attr.Ctime = now()
	if change.Mode != nil {
		attr.Mode = attr.Kind() | *change.Mode&0o777
	}
	setTime := func(field, given *vfs.Time) {
		if given != nil && given.Nsec == unix.UTIME_NOW {
			*field = attr.Ctime
		} else if given != nil {
			*field = *given
		}
	}
	setTime(&attr.Atime, change.Atime)
	setTime(&attr.Mtime, change.Mtime)
}

// materializeObject refuses a placeholder that the kernel has lost the way to, since its path is not pinned.
func (b *Backend) materializeObject(c vfs.Caller, o vfs.NodeRef) error {
	if o.Gone && b.table.has(o.FileID) {
		return syscall.ESTALE
	}
	return b.materialize(c, o.FileID)
}

// GetXattr finds none on a placeholder.
func (b *Backend) GetXattr(c vfs.Caller, o vfs.NodeRef, name string, buf []byte) (int, error) {
	if b.table.has(o.FileID) {
		return 0, syscall.ENODATA
	}
	return b.fsFor(o.Path).GetXattr(c, b.table.realObject(o), name, buf)
}

// ListXattr finds none on a placeholder.
func (b *Backend) ListXattr(o vfs.NodeRef) ([]byte, error) {
	if b.table.has(o.FileID) {
		return nil, nil
	}
	return b.fsFor(o.Path).ListXattr(b.table.realObject(o))
}

// SetXattr writes an extended attribute. A held file can have none, which cp -a and tar accept.
func (b *Backend) SetXattr(c vfs.Caller, o vfs.NodeRef, name string, value []byte, flags int) error {
	if b.table.has(o.FileID) || b.private.Holds(o.Path) {
		return syscall.EOPNOTSUPP
	}
	return b.router.SetXattr(c, b.table.realObject(o), name, value, flags)
}

// RemoveXattr removes an extended attribute.
func (b *Backend) RemoveXattr(c vfs.Caller, o vfs.NodeRef, name string) error {
	if b.table.has(o.FileID) {
		return syscall.ENODATA
	}
	return b.fsFor(o.Path).RemoveXattr(c, b.table.realObject(o), name)
}
