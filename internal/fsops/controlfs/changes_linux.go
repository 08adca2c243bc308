package controlfs

import (
	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// unless refuses op if one of paths is the sandbox's own, and otherwise does act.
func unless[T any](b *Backend, c vfs.Caller, name string, op groups.Op, act func() (T, error), paths ...string) (none T, _ error) {
	for _, path := range paths {
		if isOwn(path) {
			return none, b.RefuseOwn(c, name, path, op)
		}
	}
	return act()
}

// Create makes a regular file and opens it.
func (b *Backend) Create(c vfs.Caller, at vfs.ChildRef, flags int, n vfs.CreateSpec) (vfs.File, vfs.Attr, error) {
	if isOwn(at.Path) {
		return nil, vfs.Attr{}, b.RefuseOwn(c, "create", at.Path, groups.Create)
	}
	return b.Backend.Create(c, at, flags, n)
}

// Make creates anything else.
func (b *Backend) Make(c vfs.Caller, at vfs.ChildRef, n vfs.CreateSpec) (vfs.Attr, error) {
	return unless(b, c, "mknod", groups.Create, func() (vfs.Attr, error) { return b.Backend.Make(c, at, n) }, at.Path)
}

// Link gives a file a further name.
func (b *Backend) Link(c vfs.Caller, o vfs.NodeRef, to vfs.ChildRef) (vfs.Attr, error) {
	return unless(b, c, "link", groups.Link, func() (vfs.Attr, error) { return b.Backend.Link(c, o, to) }, o.Path, to.Path)
}

// Remove is rmdir or unlink.
func (b *Backend) Remove(c vfs.Caller, at vfs.ChildRef, isDir bool) (vfs.Unlinked, error) {
	return unless(b, c, "unlink", groups.Delete, func() (vfs.Unlinked, error) { return b.Backend.Remove(c, at, isDir) }, at.Path)
}

// Rename is renameat2.
func (b *Backend) Rename(c vfs.Caller, from, to vfs.ChildRef, flags uint32) (vfs.Renamed, error) {
	return unless(b, c, "rename", groups.Move, func() (vfs.Renamed, error) { return b.Backend.Rename(c, from, to, flags) }, from.Path, to.Path)
}

// SetAttr changes a file's size or metadata.
func (b *Backend) SetAttr(c vfs.Caller, o vfs.NodeRef, change vfs.SetAttr) (vfs.Attr, error) {
	return unless(b, c, "setattr", groups.Edit, func() (vfs.Attr, error) { return b.Backend.SetAttr(c, o, change) }, o.Path)
}

// SetXattr writes an extended attribute.
func (b *Backend) SetXattr(c vfs.Caller, o vfs.NodeRef, name string, value []byte, flags int) error {
	if isOwn(o.Path) {
		return b.RefuseOwn(c, "setxattr", o.Path, groups.Edit)
	}
	return b.Backend.SetXattr(c, o, name, value, flags)
}

// RemoveXattr removes an extended attribute.
func (b *Backend) RemoveXattr(c vfs.Caller, o vfs.NodeRef, name string) error {
	if isOwn(o.Path) {
		return b.RefuseOwn(c, "removexattr", o.Path, groups.Edit)
	}
	return b.Backend.RemoveXattr(c, o, name)
}
