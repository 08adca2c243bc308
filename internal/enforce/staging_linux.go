package enforce

// This file keeps the tables of package staging up to date, and reads facts for a decision from them.

import (
	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/staging"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// ProcessOf identifies the process that a request comes from.
func (e *Enforcer) ProcessOf(c vfs.Caller) staging.ProcessKey {
	process := e.processes.Identify(c.TID)
	return staging.ProcessKey{PID: process.PID, Command: process.Command, UID: c.UID}
}

// TempState says whether the file at path is a temp file of the caller's. A path that a rule spells out never is.
func (e *Enforcer) TempState(c vfs.Caller, id vfs.FileID, path string) authz.TempState {
	temp, found := e.tempFiles.Find(id, path)
	if !found || temp.Creator != e.ProcessOf(c) || e.Authorizer().Pipeline.NamesExactly(path) || e.isInodeReused(&temp) {
		// A provisional file is any process's, since a script has mktemp make it and mv rename it.
		if e.provisional.has(id, path) {
			return authz.OwnTemp
		}
		return authz.NotTemp
	}
	if temp.IsExclusive {
		return authz.OwnExclusiveTemp
	}
	return authz.OwnTemp
}

// isInodeReused reports whether the host has replaced a closed temp file by another with the same inode number.
func (e *Enforcer) isInodeReused(temp *staging.TempFile) bool {
	if temp.Born == (vfs.Time{}) {
		return false
	}
	now, err := e.tree.Ref(temp.Path)
	if err != nil {
		return true
	}
	defer now.Close()
	return now.Born() != temp.Born
}

// registerTemp lets the creator of a new file treat it as a temp file, unless it replaces another or may only be appended to.
func (f *File) registerTemp(create *authz.Op) {
	e := f.enforcer
	if create.Purpose == vfs.ToReplace || create.Access.Append && !e.Binding().AllowsFile(create.Path, groups.Create) {
		return
	}
	f.temp = e.tempFiles.Add(staging.TempFile{
		ID:      f.id,
		Path:    create.Path,
		Creator: e.ProcessOf(f.opener),
		// SQLite creates its journals without O_EXCL, and one that it cannot delete leaves the database unusable.
		IsExclusive: create.IsExclusive || vfs.IsJournal(create.Path),
	})
}

// beginCreationTxn starts the write transaction of a new file, if a guard needs to see its writes.
func (f *File) beginCreationTxn(attr *vfs.Attr, create *authz.Op) {
	txn := f.lockTxn()
	if txn == nil {
		return
	}
	defer txn.Unlock()
	creator := f.enforcer.ProcessOf(f.opener)
	txn.Begin(attr)
	txn.Creation = &staging.Creation{
		Replaced:    f.enforcer.unlinked.Take(create.Path, creator),
		IsAnonymous: create.IsExclusive && attr.Mode&0o077 == 0,
		IsByGit:     creator.Command == "git",
	}
}

// noteCopyInTxn tells the file's write transaction of a copy into it, and reports whether it has one.
func (f *File) noteCopyInTxn() bool {
	txn := f.lockTxn()
	if txn == nil {
		return false
	}
	defer txn.Unlock()
	txn.IsCopy = true
	return true
}

// AwaitClose lets a close of the file finish before it is opened again. The kernel does not wait for that, and it may end in a rollback.
func (e *Enforcer) AwaitClose(id vfs.FileID) {
	if e.Authorizer().Pipeline.InspectsIO() {
		e.txns.AwaitClose(id)
	}
}

// CommitWrites has the guards decide what has been written to a file that is about to move.
func (e *Enforcer) CommitWrites(id vfs.FileID) { e.txns.CommitBeforeRename(id) }

// AuthorizeMove is Authorize for a rename or a link. It calls act with the permit, and keeps rollbacks out from the decision until act returns.
func (e *Enforcer) AuthorizeMove(c vfs.Caller, op *authz.Op, act func(Permit) error) error {
	for _, m := range op.Moves {
		e.CommitWrites(m.File.FileID)
	}
	e.names.RLock()
	defer e.names.RUnlock()
	replaced := e.attachUnlinked(c, &op.Moves[0])
	permit, err := e.Authorize(c, op)
	if err == nil {
		err = act(permit)
	}
	if err == nil {
		replaced.Close()
	} else {
		e.unlinked.Add(replaced)
	}
	return err
}

// attachUnlinked gives the guards a file that was just unlinked from a move's destination as the old content.
func (e *Enforcer) attachUnlinked(c vfs.Caller, m *authz.Move) *staging.UnlinkedFile {
	if m.Replaces != nil || !e.Authorizer().Pipeline.InspectsIO() {
		return nil
	}
	unlinked := e.unlinked.Take(m.To, e.ProcessOf(c))
	if unlinked != nil {
		m.Unlinked = unlinked.Content
	}
	return unlinked
}

// holdForRollback keeps a guarded file that is about to lose its name, in case a new file takes that name and is refused. It may give nil.
func (e *Enforcer) holdForRollback(at Entry, attr *vfs.Attr) *staging.UnlinkedFile {
	if !attr.IsRegular() || attr.Size == 0 || !e.mayRollBack() || e.Authorizer().Pipeline.Needs(at.path)&guard.Writes == 0 {
		return nil
	}
	ref, err := at.dir.Ref(at.name)
	if err != nil {
		return nil // it is gone already
	}
	return &staging.UnlinkedFile{Path: at.path, Ref: ref, Attr: *attr}
}

// holdBackupForRollback is holdForRollback for a rename that may be an editor's, which moves the old file aside before it writes the new.
func (e *Enforcer) holdBackupForRollback(c vfs.Caller, from Entry, m *authz.Move) *staging.UnlinkedFile {
	if m.IsExchange || m.IsOwnTemp || !m.StaysInDir() {
		return nil
	}
	backup := e.holdForRollback(from, &m.File)
	if backup != nil {
		backup.RenamedBy = new(e.ProcessOf(c))
	}
	return backup
}

// forgetName is for a file that has been unlinked or replaced.
func (e *Enforcer) forgetName(file *vfs.Attr) {
	e.tempFiles.Drop(file.FileID)
	if file.Nlink == 1 || file.IsDir() {
		e.made.forget(file.FileID)
		e.distrusted.forget(file.FileID)
	}
	if file.Nlink == 1 {
		e.passthrough.dropMappable(file.FileID) // with no name left, it can never be renamed
	}
}

func (e *Enforcer) noteRename(moves []authz.Move) {
	e.provisional.noteRename(moves)
	for _, m := range moves {
		if m.Replaces != nil {
			e.made.noteReplacing(m.File.FileID, m.Replaces.FileID)
		}
		if m.Replaces != nil && !m.IsExchange {
			e.forgetName(m.Replaces)
		}
		e.tempFiles.Drop(m.File.FileID)
		e.noteChange(m.From, present, presence(m.IsExchange))
		e.noteChange(m.To, presence(m.Replaces != nil), present)
	}
}
