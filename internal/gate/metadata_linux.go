package gate

import (
	"bytes"
	"strings"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

func canEdit(a access) bool { return a.edit }

// admitMetadata judges a change of metadata, which on a scratch file is still
// part of creating it.
func (g *Gate) admitMetadata(c vfs.Caller, name string, o vfs.NodeRef) error {
	if g.scratchOf(c, o.FileID, o.Path) != nil {
		return g.admit(request{caller: c, op: name, unrecorded: true}, func(j *Judge) ruling { return j.check(o.Path, groups.Create, false) })
	}
	return g.admitOne(c, name, o.Path, groups.Edit, o.Kind == syscall.S_IFDIR)
}

// SetAttr changes a file's size or metadata.
func (g *Gate) SetAttr(c vfs.Caller, o vfs.NodeRef, change vfs.SetAttr) (attr vfs.Attr, err error) {
	if h, ok := change.Through.(*handle); ok && change.Size != nil {
		// ftruncate is a write, under the rights that the handle was granted.
		return h.truncate(c, *change.Size, false)
	}
	if err := g.admitChange(c, o, change); err != nil {
		return attr, err
	}
	if g.options.Keeper != nil {
		change.UID, change.GID = nil, nil
	}
	err = g.alter(request{caller: c, op: nameOfChange(change)}, o, change.Size != nil, func(f tree.File) (err error) {
		if err = apply(f, change, func(size int64) error { return g.truncate(c, o, f, size) }); err == nil {
			attr, err = f.Stat()
		}
		return err
	})
	return attr, err
}

// alter calls act to change a file's metadata, and perhaps its content, without renaming it.
func (g *Gate) alter(req request, o vfs.NodeRef, content bool, act func(tree.File) error) error {
	prepare := g.options.History.Altering
	if content {
		prepare = g.options.History.Writing
	}
	err := g.reach(o, canEdit, func(f tree.File) error {
		return g.keeping(req, o.Path, groups.Edit, g.prepared(prepare, o, f), func() error { return act(f) })
	})
	if err == nil && !o.Gone {
		g.changed(o.Path, true, true)
	}
	return err
}

func (g *Gate) admitChange(c vfs.Caller, o vfs.NodeRef, change vfs.SetAttr) error {
	switch {
	case change.Mode != nil && o.Kind != syscall.S_IFDIR && raisingBits(*change.Mode) != 0:
		return g.refuse(request{caller: c, op: "chmod"}, never(o.Path, groups.Edit, noSetuid))
	case change.Size != nil:
		return g.admitOne(c, "truncate", o.Path, groups.Edit, false)
	}
	return g.admitMetadata(c, nameOfChange(change), o)
}

func nameOfChange(change vfs.SetAttr) string {
	switch {
	case change.Size != nil:
		return "truncate"
	case change.UID != nil || change.GID != nil:
		return "chown"
	case change.Mode != nil:
		return "chmod"
	}
	return "utimes"
}

// apply sets the times last, since truncating moves them.
func apply(f tree.File, change vfs.SetAttr, truncate func(int64) error) (err error) {
	if change.UID != nil || change.GID != nil {
		err = writer.File(f).Chown(change.UID, change.GID)
	}
	if err == nil && change.Mode != nil {
		err = writer.File(f).Chmod(*change.Mode)
	}
	if err == nil && change.Size != nil {
		err = truncate(*change.Size)
	}
	if err == nil && (change.Atime != nil || change.Mtime != nil) {
		err = writer.File(f).SetTimes(change.Atime, change.Mtime)
	}
	return err
}

// truncate is a save of its own, through a handle that lasts as long.
func (g *Gate) truncate(c vfs.Caller, o vfs.NodeRef, f tree.File, size int64) error {
	writable, err := f.Reopen(syscall.O_WRONLY)
	if err != nil {
		return err
	}
	attr, err := writable.Stat()
	if err != nil {
		writable.Close()
		return err
	}
	h := g.newHandle(writable, heldName{o.Path, o.Gone}, &attr, access{edit: true})
	defer h.Close()
	h.openedBy(c, &attr, nil)
	if _, err := h.truncate(c, size, false); err != nil {
		return err
	}
	return h.leaveSave()
}

// GetXattr reads an extended attribute. One in user.* is content.
func (g *Gate) GetXattr(c vfs.Caller, o vfs.NodeRef, name string, buf []byte) (n int, err error) {
	if strings.HasPrefix(name, "user.") {
		if err := g.admitOne(c, "getxattr", o.Path, groups.Read, o.Kind == syscall.S_IFDIR); err != nil {
			return 0, err
		}
	}
	err = g.reach(o, anyAccess, func(f tree.File) (err error) {
		n, err = f.GetXattr(name, buf)
		return err
	})
	return n, err
}

// ListXattr lists the names of the attributes that can be read, so that cp -a
// and tar do not trip over the others.
func (g *Gate) ListXattr(o vfs.NodeRef) (listed []byte, err error) {
	err = g.reach(o, anyAccess, func(f tree.File) error {
		names, err := f.ListXattr()
		for name := range bytes.SplitAfterSeq(names, []byte{0}) {
			unreadable := bytes.HasPrefix(name, []byte("user.")) && !g.enforced().allows(o.Path, groups.Read, o.Kind == syscall.S_IFDIR)
			if !unreadable && !bytes.HasPrefix(name, []byte("trusted.")) && string(name) != "security.capability\x00" {
				listed = append(listed, name...)
			}
		}
		return err
	})
	return listed, err
}

// SetXattr writes an extended attribute.
func (g *Gate) SetXattr(c vfs.Caller, o vfs.NodeRef, name string, value []byte, flags int) error {
	return g.changeXattr(c, "setxattr", o, name, func(f tree.File) error { return writer.File(f).SetXattr(name, value, flags) })
}

// RemoveXattr removes an extended attribute.
func (g *Gate) RemoveXattr(c vfs.Caller, o vfs.NodeRef, name string) error {
	return g.changeXattr(c, "removexattr", o, name, func(f tree.File) error { return writer.File(f).RemoveXattr(name) })
}

func changeable(xattr string) bool {
	return strings.HasPrefix(xattr, "user.") || strings.HasPrefix(xattr, "system.posix_acl_")
}

func (g *Gate) changeXattr(c vfs.Caller, op string, o vfs.NodeRef, name string, act func(tree.File) error) error {
	if !changeable(name) {
		r := never(o.Path, groups.Edit, "only user.* attributes and ACLs can be changed in a sandbox")
		r.errno = syscall.EOPNOTSUPP // which cp -a, tar and mv take in their stride
		return g.refuse(request{caller: c, op: op}, r)
	}
	if err := g.admitMetadata(c, op, o); err != nil {
		return err
	}
	return g.alter(request{caller: c, op: op}, o, false, act)
}
