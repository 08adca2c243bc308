package enforce

// This file has the only changes to the tree that no decision allows:
//
//	rollBack     puts back what a refused write transaction has changed
//	dropSetID    clears a file's setuid and setgid bits at its first write
//	keepAccess   gives a saved file the owner and the ACL of the one that it replaces

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/staging"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// rollBack leaves the tree as it was before the transaction, whose lock it needs. It gives the words for how that went.
func (f *File) rollBack(txn *staging.WriteTxn) string {
	defer txn.Commit()
	f.isRolledBack = true
	err := txn.RestoreContent(f.enforcer.writer.File(f.backing))
	if err == nil && txn.Creation != nil {
		err = f.removeCreated(txn.Replaced())
	}
	switch {
	case err != nil:
		return "; the earlier content could not be put back (" + rootCause(err) + "), so ask a person to run sandboxfs undo"
	case txn.Creation != nil && txn.Replaced() == nil:
		return "; the new file has been removed"
	}
	return "; the file is as it was"
}

// removeCreated removes the file, and puts back the one that it replaced. That one gets a new
// inode, since f may have rights that the earlier content would not have given it.
func (f *File) removeCreated(replaced *staging.UnlinkedFile) error {
	e := f.enforcer
	e.names.Lock()
	defer e.names.Unlock()
	path := f.Name().Path
	return e.tree.InParent(path, func(dir *tree.Folder, name string) error {
		attr, err := dir.Stat(name)
		if err != nil || attr.FileID != f.id {
			return nil // it has gone already
		}
		change := e.options.History.Removing(history.Removal{Path: path, Attr: &attr, InUse: true})
		err = e.writer.Folder(dir).Remove(name, false)
		change.Done(err == nil)
		e.tempFiles.Drop(f.id)
		e.noteChange(path, present, absent)
		if err != nil || replaced == nil || replaced.Path != path {
			return err
		}
		change = e.options.History.Creating(path)
		err = replaced.Recreate(e.writer.Folder(dir), name)
		change.Made(err != syscall.EEXIST)
		e.noteChange(path, absent, present)
		return err
	})
}

// dropSetID does what the kernel would do by itself, if the server were not root.
func (f *File) dropSetID() error {
	if !f.hasSetID.Load() {
		return nil
	}
	attr, err := f.backing.Stat()
	if bits := vfs.SetIDBits(attr.Mode); err == nil && bits != 0 {
		err = f.enforcer.writer.File(f.backing).Chmod(attr.Mode &^ (bits | syscall.S_IFMT))
	}
	if err != nil && err != syscall.EPERM { // EPERM means that the server is not root
		return err
	}
	f.hasSetID.Store(false)
	return nil
}

// keepAccess does what the saving tool would have done, if ForceOwner had not kept it from seeing the real owner.
func (e *Enforcer) keepAccess(m *authz.Move) {
	if e.options.ForceOwner == nil || !m.IsOwnTemp || !m.IsSave() {
		return
	}
	ref, err := e.tree.Ref(m.From)
	if err != nil {
		return
	}
	defer ref.Close()
	saved := e.writer.File(ref)
	if m.Replaces.Owner != m.File.Owner {
		saved.GiveTo(m.Replaces.Owner)
	}
	old, err := e.tree.Ref(m.To)
	if err != nil {
		return
	}
	defer old.Close()
	var acl [4096]byte
	if n, err := old.GetXattr(vfs.AccessACL, acl[:]); err == nil {
		_ = saved.SetXattr(vfs.AccessACL, acl[:n], unix.XATTR_CREATE) // the save matters more
	}
}

// rootCause words an error without the server's own paths, which are not for the agent to know.
func rootCause(err error) string {
	if inner := errors.Unwrap(err); inner != nil {
		return rootCause(inner)
	}
	return err.Error()
}
