package fsops

// This file serves O_TMPFILE. Such a file is treated as one that was unlinked while open, and linkat as the creation of its name.

import (
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// CreateUnnamed makes and opens a file that has no name. Wherever that is not simply allowed, it gives EOPNOTSUPP.
// The program then falls back on a named file, which is judged and explained as usual.
func (fs *FS) CreateUnnamed(c vfs.Caller, at vfs.ChildRef, flags int, spec vfs.CreateSpec) (vfs.File, vfs.Attr, error) {
	if err := fs.checkDescriptors(); err != nil {
		return nil, vfs.Attr{}, err
	}
	entry, err := fs.enforcer.OpenEntry(at)
	if err != nil {
		return nil, vfs.Attr{}, syscall.EOPNOTSUPP // the directory may exist only inside, as a held one does
	}
	defer entry.Close()
	file, attr, err := fs.enforcer.CreateUnnamed(c, entry, flags, spec)
	if err != nil {
		return nil, attr, err
	}
	return fs.addHandle(&handle{File: file, wasUnnamed: true}), attr, nil
}

func isUnnamed(h *handle) bool { return h.wasUnnamed && h.Name().IsLost }

// underLinkedName gives node the name that its file has been linked to, if it was made by CreateUnnamed. The kernel keeps
// a node of its own for such a file, whose changes must be judged and recorded as those of the name.
func (fs *FS) underLinkedName(node vfs.NodeRef) vfs.NodeRef {
	if !node.Gone {
		return node
	}
	h := fs.handles.borrow(node, func(h *handle) bool { return h.wasUnnamed && !h.Name().IsLost })
	if h == nil {
		return node
	}
	defer h.release()
	path := h.Name().Path
	if attr, err := fs.tree.Stat(path); err == nil && node.Is(&attr) {
		node.Path = path
		node.Gone = false
	}
	return node
}

// linkUnnamed gives its name to a file from CreateUnnamed. Any other file that has lost its name gets no new one.
func (fs *FS) linkUnnamed(c vfs.Caller, node vfs.NodeRef, to vfs.ChildRef) (vfs.Attr, error) {
	h := fs.handles.borrow(node, isUnnamed)
	if h == nil {
		return vfs.Attr{}, syscall.ENOENT
	}
	defer h.release()
	attr, err := h.Stat()
	if err != nil || attr.Nlink > 0 {
		return vfs.Attr{}, syscall.ENOENT
	}
	entry, err := fs.enforcer.OpenEntry(to)
	if err != nil {
		return vfs.Attr{}, err
	}
	defer entry.Close()
	// The file may have other handles and mappings, so the new name must allow all that those could do.
	op := &authz.Op{Kind: authz.Create, Path: to.Path, Mode: attr.Mode, Access: authz.Access{Read: true, Edit: true}}
	permit, err := fs.enforcer.Authorize(c, op)
	if err != nil {
		return vfs.Attr{}, err
	}
	if err := permit.LinkUnnamed(h.File, entry); err != nil {
		return vfs.Attr{}, err
	}
	return h.Stat()
}
