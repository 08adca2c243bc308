package fsops

import (
	"syscall"
	"time"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/enforce"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// maxHeldSize is the size up to which an unlinked file is held until the kernel forgets it. Freeing an inode is most of
// an unlink's cost, and that way it is paid after the caller has its answer. A larger file frees its space at once.
const maxHeldSize = 256 << 10

// Make creates a directory, a symlink, or what mknod does.
func (fs *FS) Make(c vfs.Caller, at vfs.ChildRef, spec vfs.CreateSpec) (vfs.Attr, error) {
	op := &authz.Op{Kind: authz.Mknod, Path: at.Path, Mode: spec.Mode}
	switch spec.Mode & syscall.S_IFMT {
	case syscall.S_IFREG:
		file, attr, err := fs.Create(c, at, syscall.O_WRONLY|syscall.O_EXCL, spec)
		if err == nil {
			file.Close()
		}
		return attr, err
	case syscall.S_IFDIR:
		op.Kind = authz.Mkdir
	case syscall.S_IFLNK:
		op.Kind = authz.Symlink
	}
	entry, err := fs.enforcer.OpenEntry(at)
	if err != nil {
		return vfs.Attr{}, err
	}
	defer entry.Close()
	permit, err := fs.enforcer.Authorize(c, op)
	if err != nil {
		return vfs.Attr{}, err
	}
	err = permit.Make(entry, spec)
	if binding := fs.enforcer.Binding(); err == syscall.EEXIST && !binding.IsVisible(at.Path) {
		// A directory of this name would be allowed, but a hidden file has the name. EEXIST would give it away.
		if d := binding.CheckFile(at.Path, groups.Stat); d.Hidden {
			err = fs.enforcer.Refuse(c, op.Kind, d)
		}
	}
	if err != nil {
		return vfs.Attr{}, err
	}
	return entry.Stat()
}

// Link gives a file a further name.
func (fs *FS) Link(c vfs.Caller, node vfs.NodeRef, to vfs.ChildRef) (vfs.Attr, error) {
	if node.Gone {
		return fs.linkUnnamed(c, node, to)
	}
	attr, err := fs.tree.Stat(node.Path)
	if err != nil || !node.Is(&attr) {
		return vfs.Attr{}, syscall.ESTALE
	}
	entry, err := fs.enforcer.OpenEntry(to)
	if err != nil {
		return vfs.Attr{}, err
	}
	defer entry.Close()
	op := &authz.Op{Kind: authz.Link, Path: node.Path, Moves: []authz.Move{{From: node.Path, To: to.Path, File: attr}}}
	err = fs.enforcer.AuthorizeMove(c, op, func(permit enforce.Permit) error { return permit.Link(node.Path, entry) })
	if err != nil {
		return vfs.Attr{}, err
	}
	return entry.Stat()
}

// Remove is rmdir if isDir, and unlink if not. It describes what it removed.
func (fs *FS) Remove(c vfs.Caller, at vfs.ChildRef, isDir bool) (vfs.Unlinked, error) {
	entry, err := fs.enforcer.OpenEntry(at)
	if err != nil {
		return vfs.Unlinked{}, err
	}
	defer entry.Close()
	attr, err := entry.Stat()
	if err != nil {
		return vfs.Unlinked{}, err
	}
	if attr.IsDir() != isDir {
		return vfs.Unlinked{}, syscall.ESTALE // the host has put something else there
	}
	op := &authz.Op{Kind: authz.Unlink, Path: at.Path, Temp: fs.tempState(c, attr.FileID, at.Path)}
	if isDir {
		op.Kind = authz.Rmdir
	}
	permit, err := fs.enforcer.Authorize(c, op)
	if err != nil {
		return vfs.Unlinked{}, err
	}
	removed := vfs.Unlinked{Attr: attr}
	err = permit.Remove(entry, &attr, enforce.Removal{
		IsOpen: fs.handles.has(attr.FileID),
		Before: func(isStored bool) {
			// A file that history stores is not freed at all.
			if attr.Size <= maxHeldSize && fs.tree.Local(attr.FileID) && !isStored {
				removed.File = fs.holdOrphan(entry, &attr, isStored)
			}
		},
	})
	if err != nil {
		removed.Close()
		return vfs.Unlinked{}, fs.explainRemoveError(c, op, err)
	}
	fs.handles.loseName(attr.FileID, at.Path)
	return removed, nil
}

// explainRemoveError turns ENOTEMPTY into a refusal if the directory looks empty to the caller.
func (fs *FS) explainRemoveError(c vfs.Caller, op *authz.Op, err error) error {
	if err != syscall.ENOTEMPTY {
		return err
	}
	if d, isUnlisted := fs.enforcer.Binding().ExplainNotEmpty(op.Path); isUnlisted {
		return fs.enforcer.Refuse(c, op.Kind, d)
	}
	return err
}

func (fs *FS) tempState(c vfs.Caller, id vfs.FileID, path string) func() authz.TempState {
	return func() authz.TempState { return fs.enforcer.TempState(c, id, path) }
}

// holdOrphan gives a handle without rights that keeps a file alive after it has lost its name, or nil.
func (fs *FS) holdOrphan(at enforce.Entry, attr *vfs.Attr, isStored bool) vfs.File {
	file := fs.enforcer.Hold(at, attr)
	if file == nil {
		return nil
	}
	if file.Backing().IsDescriptorAtLeast(fs.firstReserved) {
		file.Release()
		return nil
	}
	return fs.addHandle(&handle{File: file, isStored: isStored, orphanedAt: time.Now()})
}
