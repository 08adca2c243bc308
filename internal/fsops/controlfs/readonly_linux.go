package controlfs

import (
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// refuseChange refuses a change to a path in the control directory.
func (b *Backend) refuseChange(c vfs.Caller, kind authz.Kind, path string, op groups.Op) error {
	return b.Enforcer().Refuse(c, kind, authz.HardDeny(path, op, syscall.EACCES, "it is the sandbox's own, and cannot be changed"))
}

// refuseIfControl is refuseChange for the first of paths that is in the control directory. It returns nil if none is.
func (b *Backend) refuseIfControl(c vfs.Caller, kind authz.Kind, op groups.Op, paths ...string) error {
	for _, path := range paths {
		if isControlPath(path) {
			return b.refuseChange(c, kind, path, op)
		}
	}
	return nil
}

// Create makes a regular file and opens it.
func (b *Backend) Create(c vfs.Caller, at vfs.ChildRef, flags int, spec vfs.CreateSpec) (vfs.File, vfs.Attr, error) {
	if err := b.refuseIfControl(c, authz.Create, groups.Create, at.Path); err != nil {
		return nil, vfs.Attr{}, err
	}
	return b.Backend.Create(c, at, flags, spec)
}

// Make creates a directory, a symlink, or what mknod does.
func (b *Backend) Make(c vfs.Caller, at vfs.ChildRef, spec vfs.CreateSpec) (vfs.Attr, error) {
	if err := b.refuseIfControl(c, authz.Mknod, groups.Create, at.Path); err != nil {
		return vfs.Attr{}, err
	}
	return b.Backend.Make(c, at, spec)
}

// Link makes a hard link.
func (b *Backend) Link(c vfs.Caller, o vfs.NodeRef, to vfs.ChildRef) (vfs.Attr, error) {
	if err := b.refuseIfControl(c, authz.Link, groups.Link, o.Path, to.Path); err != nil {
		return vfs.Attr{}, err
	}
	return b.Backend.Link(c, o, to)
}

// Remove is rmdir or unlink.
func (b *Backend) Remove(c vfs.Caller, at vfs.ChildRef, isDir bool) (vfs.Unlinked, error) {
	if err := b.refuseIfControl(c, authz.Unlink, groups.Delete, at.Path); err != nil {
		return vfs.Unlinked{}, err
	}
	return b.Backend.Remove(c, at, isDir)
}

// Rename is renameat2.
func (b *Backend) Rename(c vfs.Caller, from, to vfs.ChildRef, flags uint32) (vfs.Renamed, error) {
	if err := b.refuseIfControl(c, authz.Rename, groups.Move, from.Path, to.Path); err != nil {
		return vfs.Renamed{}, err
	}
	return b.Backend.Rename(c, from, to, flags)
}

// SetAttr changes a file's size or metadata.
func (b *Backend) SetAttr(c vfs.Caller, o vfs.NodeRef, change vfs.SetAttr) (vfs.Attr, error) {
	if err := b.refuseIfControl(c, authz.SetAttr, groups.Edit, o.Path); err != nil {
		return vfs.Attr{}, err
	}
	return b.Backend.SetAttr(c, o, change)
}

// SetXattr writes an extended attribute.
func (b *Backend) SetXattr(c vfs.Caller, o vfs.NodeRef, name string, value []byte, flags int) error {
	if isControlPath(o.Path) {
		return b.refuseChange(c, authz.SetXattr, o.Path, groups.Edit)
	}
	return b.Backend.SetXattr(c, o, name, value, flags)
}

// RemoveXattr removes an extended attribute.
func (b *Backend) RemoveXattr(c vfs.Caller, o vfs.NodeRef, name string) error {
	if isControlPath(o.Path) {
		return b.refuseChange(c, authz.RemoveXattr, o.Path, groups.Edit)
	}
	return b.Backend.RemoveXattr(c, o, name)
}
