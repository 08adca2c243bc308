package fsops

import (
	"bytes"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// SetAttr changes a file's size or metadata.
func (fs *FS) SetAttr(c vfs.Caller, node vfs.NodeRef, change vfs.SetAttr) (attr vfs.Attr, err error) {
	if h, ok := change.Through.(*handle); ok && change.Size != nil {
		return h.Truncate(c, *change.Size) // ftruncate is a write, under the rights of its handle
	}
	node = fs.underLinkedName(node)
	op := fs.metadataOp(c, authz.KindOfChange(&change), node)
	if change.Mode != nil {
		op.Mode = *change.Mode
	}
	permit, err := fs.enforcer.Authorize(c, op)
	if err != nil {
		return attr, err
	}
	err = fs.withFile(node, canEdit, func(f tree.File) (err error) {
		if err = permit.SetAttr(node, f, change); err == nil {
			attr, err = f.Stat()
		}
		return err
	})
	return attr, err
}

// SetXattr writes an extended attribute.
func (fs *FS) SetXattr(c vfs.Caller, node vfs.NodeRef, name string, value []byte, flags int) error {
	node = fs.underLinkedName(node)
	op := fs.metadataOp(c, authz.SetXattr, node)
	op.Xattr = name
	permit, err := fs.enforcer.Authorize(c, op)
	if err != nil {
		return err
	}
	return fs.withFile(node, canEdit, func(f tree.File) error { return permit.SetXattr(node, f, value, flags) })
}

// RemoveXattr removes an extended attribute.
func (fs *FS) RemoveXattr(c vfs.Caller, node vfs.NodeRef, name string) error {
	node = fs.underLinkedName(node)
	op := fs.metadataOp(c, authz.RemoveXattr, node)
	op.Xattr = name
	permit, err := fs.enforcer.Authorize(c, op)
	if err != nil {
		return err
	}
	return fs.withFile(node, canEdit, func(f tree.File) error { return permit.RemoveXattr(node, f) })
}

func (fs *FS) metadataOp(c vfs.Caller, kind authz.Kind, node vfs.NodeRef) *authz.Op {
	return &authz.Op{Kind: kind, Path: node.Path, IsDir: node.Kind == syscall.S_IFDIR, Temp: fs.tempState(c, node.FileID, node.Path)}
}

// GetXattr reads an extended attribute.
func (fs *FS) GetXattr(c vfs.Caller, node vfs.NodeRef, name string, buf []byte) (int, error) {
	return fs.enforcer.GetXattr(c, node, name, buf, func(read func(tree.File) error) error { return fs.withFile(node, anyHandle, read) })
}

// ListXattr lists only the attributes that can be read, because cp -a and tar fail on the others.
func (fs *FS) ListXattr(node vfs.NodeRef) (listed []byte, err error) {
	err = fs.withFile(node, anyHandle, func(f tree.File) error {
		names, err := f.ListXattr()
		for name := range bytes.SplitAfterSeq(names, []byte{0}) {
			if fs.canReadXattr(node, name) {
				listed = append(listed, name...)
			}
		}
		return err
	})
	return listed, err
}

// canReadXattr takes the name with its closing zero byte.
func (fs *FS) canReadXattr(node vfs.NodeRef, name []byte) bool {
	if bytes.HasPrefix(name, []byte("user.")) {
		return fs.enforcer.Binding().Allows(node.Path, groups.Read, node.Kind == syscall.S_IFDIR)
	}
	return !bytes.HasPrefix(name, []byte("trusted.")) && string(name) != "security.capability\x00"
}
