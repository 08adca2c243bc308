package enforce

import (
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// errNoPermit answers the use of a permit for another operation than its own, which would be a bug in the caller.
const errNoPermit = syscall.EPERM

// Permit is the proof that an operation has been allowed and recorded. Its methods carry the operation out.
// The zero Permit allows nothing.
type Permit struct {
	enforcer *Enforcer
	caller   vfs.Caller
	op       *authz.Op
	// approved are the rules and guards to which a person has said yes.
	approved []string
	// isProvisional says that it creates a temp file without the approval that a rule asks for.
	isProvisional bool
}

func (p Permit) covers(path string, kinds ...authz.Kind) bool {
	return p.op != nil && p.op.Path == path && slices.Contains(kinds, p.op.Kind)
}

// withHistory calls act once history has the earlier state, or its loss has been accepted.
func (p Permit) withHistory(path string, op groups.Op, change *history.Change, act func() error) error {
	if err := p.enforcer.requireHistory(p.caller, p.op.Kind, path, op, change); err != nil {
		return err
	}
	err := act()
	change.Done(err == nil)
	return err
}

// Make creates a directory, a symlink, a FIFO or a socket.
func (p Permit) Make(at Entry, spec vfs.CreateSpec) error {
	if !p.covers(at.path, authz.Mkdir, authz.Symlink, authz.Mknod) || spec.Mode != p.op.Mode {
		return errNoPermit
	}
	return p.addName(at, func(dir tree.WritableFolder) error { return dir.Make(at.name, spec, p.enforcer.ownerFor(p.caller)) })
}

// addName calls create to make a new entry, and keeps history of that.
func (p Permit) addName(at Entry, create func(tree.WritableFolder) error) error {
	e := p.enforcer
	e.names.RLock()
	defer e.names.RUnlock()
	change := e.options.History.Creating(at.path)
	if err := e.requireHistory(p.caller, p.op.Kind, at.path, groups.Create, change); err != nil {
		return err
	}
	err := create(e.writer.Folder(at.dir))
	change.Made(err == nil)
	if err == nil {
		e.noteMade(at.path)
		e.noteChange(at.path, absent, present)
	}
	return err
}

// Removal is what the enforcer needs to know of a file that is about to lose its name.
type Removal struct {
	// IsOpen says that the sandbox has a handle of the file.
	IsOpen bool
	// Before, if not nil, is called just before the name goes. isStored says that the file will live on in history, by a hard link.
	Before func(isStored bool)
}

func (r Removal) announce(change *history.Change) {
	if r.Before != nil {
		r.Before(change.Linked())
	}
}

// Remove is unlink or rmdir of file. The permit of a rename covers it too, for a file that moves to a private copy.
func (p Permit) Remove(at Entry, file *vfs.Attr, removal Removal) error {
	movesToCopy := p.covers(at.path, authz.Rename) && p.op.Purpose == vfs.ForCopy
	if !movesToCopy && !p.covers(at.path, authz.Unlink, authz.Rmdir) {
		return errNoPermit
	}
	e := p.enforcer
	e.names.RLock()
	defer e.names.RUnlock()
	change := p.history().Removing(history.Removal{Path: at.path, Attr: file, InUse: removal.IsOpen})
	return p.withHistory(at.path, groups.Delete, change, func() error {
		removal.announce(change)
		unlinked := e.holdForRollback(at, file)
		if err := e.writer.Folder(at.dir).Remove(at.name, p.op.Kind == authz.Rmdir); err != nil {
			unlinked.Close()
			return err
		}
		e.unlinked.Add(unlinked)
		e.forgetName(file)
		e.provisional.forget(at.path)
		e.noteChange(at.path, present, absent)
		return nil
	})
}

// Link gives a file a further name. The permit must come from [Enforcer.AuthorizeMove].
func (p Permit) Link(from string, to Entry) error {
	if !p.covers(from, authz.Link) || p.op.Moves[0].To != to.path {
		return errNoPermit
	}
	e := p.enforcer
	err := p.withHistory(to.path, groups.Link, e.options.History.Linking(from, to.path), func() error {
		return e.writer.Folder(to.dir).Link(from, to.name)
	})
	if err == nil {
		e.noteChange(to.path, absent, present)
	}
	return err
}

// Rename is renameat2. replaced is about the file at the destination. The permit must come from [Enforcer.AuthorizeMove].
func (p Permit) Rename(from, to Entry, flags uint32, replaced Removal) error {
	if !p.covers(from.path, authz.Rename) || p.op.Moves[0].To != to.path {
		return errNoPermit
	}
	e := p.enforcer
	m := &p.op.Moves[0]
	change := p.history().Moving(history.Move{From: m.From, To: m.To, Exchange: m.IsExchange, InUse: replaced.IsOpen})
	return p.withHistory(m.From, groups.Move, change, func() error {
		e.keepAccess(m)
		e.distrustBeforeRename(p.op.Moves)
		replaced.announce(change)
		backup := e.holdBackupForRollback(p.caller, from, m)
		if err := e.writer.Folder(from.dir).Rename(from.name, e.writer.Folder(to.dir), to.name, flags); err != nil {
			backup.Close()
			return err
		}
		e.unlinked.Add(backup)
		e.noteRename(p.op.Moves)
		return nil
	})
}

// SetAttr changes the size or the metadata of node, which file refers to.
func (p Permit) SetAttr(node vfs.NodeRef, file tree.File, change vfs.SetAttr) error {
	if !p.covers(node.Path, authz.KindOfChange(&change)) {
		return errNoPermit
	}
	return p.alter(node, file, func(f tree.WritableFile) error {
		if (change.UID != nil || change.GID != nil) && p.enforcer.options.ForceOwner == nil {
			if err := f.Chown(change.UID, change.GID); err != nil {
				return err
			}
		}
		if change.Mode != nil {
			if err := f.Chmod(*change.Mode); err != nil {
				return err
			}
		}
		if change.Size != nil {
			if err := p.truncate(node, file, *change.Size); err != nil {
				return err
			}
		}
		if change.Atime == nil && change.Mtime == nil {
			return nil
		}
		return f.SetTimes(change.Atime, change.Mtime) // last, since truncating moves them
	})
}

// SetXattr writes the extended attribute that the permit names.
func (p Permit) SetXattr(node vfs.NodeRef, file tree.File, value []byte, flags int) error {
	if !p.covers(node.Path, authz.SetXattr) {
		return errNoPermit
	}
	return p.alter(node, file, func(f tree.WritableFile) error { return f.SetXattr(p.op.Xattr, value, flags) })
}

// RemoveXattr removes the extended attribute that the permit names.
func (p Permit) RemoveXattr(node vfs.NodeRef, file tree.File) error {
	if !p.covers(node.Path, authz.RemoveXattr) {
		return errNoPermit
	}
	return p.alter(node, file, func(f tree.WritableFile) error { return f.RemoveXattr(p.op.Xattr) })
}

func (p Permit) alter(node vfs.NodeRef, file tree.File, act func(tree.WritableFile) error) error {
	e := p.enforcer
	begin := e.options.History.Altering
	if p.op.Kind == authz.Truncate {
		begin = e.options.History.Writing
	}
	err := p.withHistory(node.Path, groups.Edit, e.beginHistory(begin, nameOf(node), file), func() error { return act(e.writer.File(file)) })
	if err == nil && !node.Gone {
		e.noteChange(node.Path, present, present)
	}
	return err
}
