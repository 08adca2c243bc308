package fsops

import (
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Open opens a regular file that was looked up.
func (fs *FS) Open(c vfs.Caller, node vfs.NodeRef, flags int) (vfs.File, vfs.Attr, error) {
	node = fs.underLinkedName(node)
	fs.enforcer.AwaitClose(node.FileID)
	permit, err := fs.enforcer.Authorize(c, &authz.Op{Kind: authz.Open, Path: node.Path, Access: authz.AccessOf(flags)})
	if err != nil {
		return nil, vfs.Attr{}, err
	}
	file, attr, err := permit.Open(node, flags, func(granted authz.Access, flags int) (file tree.File, attr vfs.Attr, err error) {
		if node.Gone {
			file, attr, err = fs.reopenUnlinked(node, granted, flags)
		} else {
			file, attr, err = fs.openByPath(node, flags)
		}
		// Looking at the descriptor's number saves the two system calls of checkDescriptors.
		if err == nil && file.IsDescriptorAtLeast(fs.firstReserved) {
			file.Close()
			return tree.File{}, attr, syscall.EMFILE
		}
		return file, attr, err
	})
	if err != nil {
		return nil, attr, err
	}
	return fs.addHandle(&handle{File: file}), attr, nil
}

// openByPath gives ESTALE if the path leads elsewhere by now, so that the kernel looks it up again.
func (fs *FS) openByPath(node vfs.NodeRef, flags int) (tree.File, vfs.Attr, error) {
	file, openErr := fs.tree.OpenFile(node.Path, flags)
	if openErr == nil {
		attr, err := file.Stat()
		if err == nil && node.Is(&attr) {
			return file, attr, nil
		}
		file.Close()
		return tree.File{}, vfs.Attr{}, syscall.ESTALE
	}
	now, err := fs.tree.Stat(node.Path)
	if isGone(err) || err == nil && !node.Is(&now) {
		return tree.File{}, vfs.Attr{}, syscall.ESTALE
	}
	return tree.File{}, vfs.Attr{}, openErr
}

// reopenUnlinked opens a file that lost its name just now, or that is being opened through /proc/PID/fd.
func (fs *FS) reopenUnlinked(node vfs.NodeRef, granted authz.Access, flags int) (file tree.File, attr vfs.Attr, err error) {
	reopen := func(f tree.File) (err error) {
		if attr, err = f.Stat(); err == nil {
			file, err = f.Reopen(flags)
		}
		return err
	}
	err = fs.withFile(node, func(h *handle) bool { return granted.IsWithin(h.Access()) }, reopen)
	if err != syscall.ESTALE || granted.Writes() {
		return file, attr, err
	}
	// The file has another name, which may protect it. But a reader that has only just missed the old name gains nothing by that.
	if h := fs.handles.borrow(node, (*handle).isFreshOrphan); h != nil {
		defer h.release()
		err = reopen(h.Backing())
	}
	return file, attr, err
}

// Create makes a regular file and opens it.
func (fs *FS) Create(c vfs.Caller, at vfs.ChildRef, flags int, spec vfs.CreateSpec) (vfs.File, vfs.Attr, error) {
	if err := fs.checkDescriptors(); err != nil {
		return nil, vfs.Attr{}, err
	}
	entry, err := fs.enforcer.OpenEntry(at)
	if err != nil {
		return nil, vfs.Attr{}, err
	}
	defer entry.Close()
	permit, err := fs.enforcer.Authorize(c, &authz.Op{
		Kind:        authz.Create,
		Path:        at.Path,
		Mode:        spec.Mode,
		Access:      authz.AccessOf(flags &^ syscall.O_TRUNC),
		IsExclusive: flags&syscall.O_EXCL != 0,
	})
	if err != nil {
		return nil, vfs.Attr{}, err
	}
	file, attr, err := permit.Create(entry, flags, spec)
	if err != nil {
		return nil, attr, err
	}
	return fs.addHandle(&handle{File: file}), attr, nil
}
