package placeholder

import (
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// SetAttr changes a file's size or metadata. A placeholder is materialized only if the change gives it content.
func (b *Backend) SetAttr(c vfs.Caller, o vfs.NodeRef, change vfs.SetAttr) (vfs.Attr, error) {
	grows := change.Size != nil && *change.Size > 0
	if !grows && b.table.has(o.FileID) {
		attr, found := b.table.update(o.FileID, func(attr *vfs.Attr) { applyChange(attr, change) })
		if found {
			return attr, nil
		}
	}
	var err error
	if file, ok := change.Through.(*placeholderFile); ok {
		change.Through, err = file.openReal(c)
	} else {
		err = b.materializeNode(c, o)
	}
	if err != nil {
		return vfs.Attr{}, err
	}
	attr, err := b.FS.SetAttr(c, b.table.hostNode(o), change)
	return b.table.kernelAttr(attr), err
}

// applyChange changes a placeholder's mode and times. It ignores the owner, because the real file would be its creator's in any case.
func applyChange(attr *vfs.Attr, change vfs.SetAttr) {
	attr.Ctime = now()
	if change.Mode != nil {
		attr.Mode = attr.Kind() | *change.Mode&0o777
	}
	setTime := func(field, given *vfs.Time) {
		if given == nil {
			return
		}
		*field = *given
		if given.Nsec == unix.UTIME_NOW {
			*field = attr.Ctime
		}
	}
	setTime(&attr.Atime, change.Atime)
	setTime(&attr.Mtime, change.Mtime)
}

// materializeNode is materialize for a node. It refuses a placeholder to which the kernel has no path, because nothing keeps its name from changing.
func (b *Backend) materializeNode(c vfs.Caller, o vfs.NodeRef) error {
	if o.Gone && b.table.has(o.FileID) {
		return syscall.ESTALE
	}
	return b.materialize(c, o.FileID)
}

// GetXattr reads an extended attribute. A placeholder has none.
func (b *Backend) GetXattr(c vfs.Caller, o vfs.NodeRef, name string, buf []byte) (int, error) {
	if b.table.has(o.FileID) {
		return 0, syscall.ENODATA
	}
	return b.FS.GetXattr(c, b.table.hostNode(o), name, buf)
}

// ListXattr lists the extended attributes. A placeholder has none.
func (b *Backend) ListXattr(o vfs.NodeRef) ([]byte, error) {
	if b.table.has(o.FileID) {
		return nil, nil
	}
	return b.FS.ListXattr(b.table.hostNode(o))
}

// SetXattr writes an extended attribute. On a placeholder it fails with EOPNOTSUPP, which cp -a and tar accept.
func (b *Backend) SetXattr(c vfs.Caller, o vfs.NodeRef, name string, value []byte, flags int) error {
	if b.table.has(o.FileID) {
		return syscall.EOPNOTSUPP
	}
	return b.FS.SetXattr(c, b.table.hostNode(o), name, value, flags)
}

// RemoveXattr removes an extended attribute.
func (b *Backend) RemoveXattr(c vfs.Caller, o vfs.NodeRef, name string) error {
	if b.table.has(o.FileID) {
		return syscall.ENODATA
	}
	return b.FS.RemoveXattr(c, b.table.hostNode(o), name)
}
