package fsops

import (
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/enforce"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Lookup describes what has a name, unless it is hidden.
func (fs *FS) Lookup(c vfs.Caller, at vfs.ChildRef) (vfs.Attr, error) {
	return fs.enforcer.Lookup(c, at)
}

// Peek is Lookup for the server's own use, with nothing recorded.
func (fs *FS) Peek(at vfs.ChildRef) (vfs.Attr, error) { return fs.enforcer.Peek(at) }

// Stat describes a file that was looked up.
func (fs *FS) Stat(node vfs.NodeRef) (vfs.Attr, error) {
	if h := fs.handles.borrow(node, anyHandle); h != nil {
		defer h.release()
		attr, err := h.Stat()
		if h.isStored {
			attr.Nlink = 0
		}
		return attr, err
	}
	if node.Gone {
		return vfs.Attr{}, syscall.ESTALE
	}
	attr, err := fs.tree.Stat(node.Path)
	if isGone(err) || err == nil && !node.Is(&attr) {
		return vfs.Attr{}, syscall.ESTALE
	}
	return attr, err
}

// Readlink gives a symlink's target, which like stat is always answered.
func (fs *FS) Readlink(node vfs.NodeRef) (target string, err error) {
	err = fs.withFile(node, anyHandle, func(f tree.File) (err error) {
		target, err = f.Readlink()
		return err
	})
	return target, err
}

// List gives the entries of a directory that may appear in its listing.
func (fs *FS) List(c vfs.Caller, dir string) ([]vfs.Entry, error) {
	listing, err := fs.Listing(c, dir)
	return listing.Shown, err
}

// Listing is List with the entries that are left out.
func (fs *FS) Listing(c vfs.Caller, dir string) (enforce.Listing, error) {
	permit, err := fs.enforcer.Authorize(c, &authz.Op{Kind: authz.ReadDir, Path: dir})
	if err != nil {
		return enforce.Listing{}, err
	}
	return permit.List(dir)
}

// IsOpen reports whether the sandbox has a file open through this very node.
func (fs *FS) IsOpen(node vfs.NodeRef) bool {
	h := fs.handles.borrow(node, anyHandle)
	if h != nil {
		h.release()
	}
	return h != nil
}

// IsWritable reports whether the sandbox may still be able to write to the file at path through a handle or a mapping.
func (fs *FS) IsWritable(id vfs.FileID, path string) bool {
	all, _ := openHandles{fs}.Access(id, path)
	return all.Writes()
}

// Names is List for the server's own use, with nothing decided or recorded.
func (fs *FS) Names(dir string) (names []string, err error) {
	//nolint:forbidigo // fusefs uses the names to invalidate the kernel's cache, and shows them to nobody.
	err = fs.tree.ReadDir(dir, func(entry vfs.Entry) bool {
		names = append(names, entry.Name)
		return true
	})
	return names, err
}

// Folder opens dir, for describing the entries that List gave.
func (fs *FS) Folder(dir vfs.NodeRef) (vfs.Folder, error) {
	return fs.tree.Folder(dir.Path, dir.FileID)
}

// withFile calls act on the very inode that node stands for. It takes that from a handle that suits, else by the node's path,
// else from any handle if the inode has no name left that a rule could protect.
func (fs *FS) withFile(node vfs.NodeRef, suits func(*handle) bool, act func(tree.File) error) error {
	if h := fs.handles.borrow(node, suits); h != nil {
		defer h.release()
		return act(h.Backing())
	}
	if !node.Gone {
		ref, err := fs.tree.Ref(node.Path)
		if err != nil && !isGone(err) {
			return err
		}
		if err == nil {
			defer ref.Close()
			if attr, err := ref.Stat(); err == nil && node.Is(&attr) {
				return act(ref)
			}
		}
	}
	if h := fs.handles.borrow(node, anyHandle); h != nil {
		defer h.release()
		if attr, err := h.Stat(); err == nil && attr.Nlink == 0 && !h.isStored {
			return act(h.Backing())
		}
	}
	return syscall.ESTALE
}

func anyHandle(*handle) bool { return true }

func canEdit(h *handle) bool { return h.Access().Edit }

// isGone reports whether an error says that a path no longer leads anywhere.
func isGone(err error) bool { return err == syscall.ENOENT || err == syscall.ESTALE }
