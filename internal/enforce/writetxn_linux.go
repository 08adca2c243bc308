package enforce

import (
	"math"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/staging"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// write is a change of content through an open file.
type write struct {
	kind authz.Kind
	// offset may be vfs.AtEnd. For a truncate it is the new size.
	offset int64
	data   []byte
	// length is that of a range which gets no data.
	length int64
	// isPartOfOpen marks O_TRUNC, which the guards have passed with the open.
	isPartOfOpen bool
}

// extent gives where the changed range ends, and the size that a file of the given size will have.
func (w *write) extent(sizeBefore int64) (end, size int64) {
	if w.kind == authz.Truncate {
		return math.MaxInt64, w.offset
	}
	dataEnd := w.offset + int64(len(w.data))
	return dataEnd + w.length, max(sizeBefore, dataEnd)
}

// joinTxn gives the file's write transaction, or nil if no guard needs to see its writes.
func (f *File) joinTxn() *staging.WriteTxn {
	if !f.enforcer.Authorizer().Pipeline.InspectsIO() {
		return nil
	}
	f.txnMu.Lock()
	defer f.txnMu.Unlock()
	if f.txn == nil && f.isInspected(guard.Writes) {
		f.txn = f.enforcer.txns.Join(f.id)
	}
	return f.txn
}

// lockTxn is joinTxn, and locks the result.
func (f *File) lockTxn() *staging.WriteTxn {
	txn := f.joinTxn()
	if txn != nil {
		txn.Lock()
		txn.ReachThrough(f.backing)
	}
	return txn
}

// withinTxn calls act to make a write, unless a guard refuses it.
func (f *File) withinTxn(c vfs.Caller, w write, act func() error) error {
	txn := f.lockTxn()
	if txn == nil {
		return act()
	}
	defer txn.Unlock()
	if f.isRolledBack {
		return syscall.EACCES
	}
	c = f.callerOf(c)
	attr, err := f.claimTxn(c, txn)
	if err != nil {
		return err
	}
	if w.offset == vfs.AtEnd {
		w.offset = attr.Size
	}
	txn.NoteSize(attr.Size)
	end, size := w.extent(attr.Size)
	if w.isPartOfOpen {
		txn.NoteTruncationAtOpen()
	} else if err := f.inspectWrite(c, txn, &w, end, size); err != nil {
		return err
	}
	if err := txn.SaveRange(f.enforcer.options.SpoolDir, w.offset, end); err != nil {
		reason := "its earlier content cannot be set aside, in case a guard refuses the new: " + rootCause(err)
		d := authz.HardDeny(f.Name().Path, groups.Edit, syscall.EACCES, reason)
		d.Failed = true
		return f.enforcer.Refuse(c, w.kind, d)
	}
	err = act()
	if err != nil || w.length > 0 {
		attr, _ = f.backing.Stat()
		size = attr.Size
	}
	txn.Author = f
	txn.Size = size
	return err
}

// claimTxn makes the transaction this file's, so that a rollback undoes nothing that was written through another.
// If the other has only emptied the file so far, the transaction goes on, since its earlier content is still wanted.
func (f *File) claimTxn(c vfs.Caller, txn *staging.WriteTxn) (vfs.Attr, error) {
	if other, hasAuthor := txn.Author.(*File); hasAuthor && other != f && txn.Size > 0 {
		wasCreated := txn.Creation != nil
		if err := other.commitTxn(c.Request, txn); err != nil && wasCreated {
			f.isRolledBack = true // the rollback has removed the file
			return vfs.Attr{}, err
		}
	}
	attr, err := f.backing.Stat()
	if err == nil && !txn.IsBegun() {
		txn.Begin(&attr)
	}
	return attr, err
}

func (f *File) inspectWrite(c vfs.Caller, txn *staging.WriteTxn, w *write, end, size int64) error {
	e := f.enforcer
	authorizer := e.Authorizer()
	path := f.Name().Path
	content := staging.Overlay{File: txn.Reader(), Size: size, Data: w.data, Offset: w.offset}
	event := &guard.Event{
		Check:  policy.Check{Path: path, Op: groups.Edit},
		Stage:  guard.Transfer,
		Offset: w.offset,
		Bytes:  int64(len(w.data)) + w.length,
		File:   content.Content,
		Write:  txn.Describe(authorizer, path),
	}
	if txn.Creation != nil {
		event.Op = groups.Create
	} else if !f.access.Edit {
		event.Op = groups.Append
	}
	if w.offset < txn.EarlierSize() && end != w.offset {
		event.Write.Extends = false
	}
	d := e.count(e.waiveAny(authorizer.DecideTransfer(w.kind, event)))
	if d.GoesAhead() {
		return f.recordOnce(c, w.kind, d)
	}
	if txn.CanRollBack(path) && (txn.IsDestructive() || d.IsAboutContent) {
		d.Reason += f.rollBack(txn)
	}
	return e.Refuse(c, w.kind, d)
}

// leaveTxn takes the file out of its transaction, and ends that if it is the file's own. An error means that it was refused.
func (f *File) leaveTxn() (err error) {
	txn := f.txn
	if txn == nil {
		return nil
	}
	txns := &f.enforcer.txns
	txn.Lock()
	defer txn.Unlock()
	txn.ReachThrough(f.backing)
	f.txn = nil
	if txn.Author == f || txn.Replaced() != nil && txns.HasOneUser(txn) {
		err = f.commitTxn(f.opener.Request, txn)
	}
	txns.Leave(f.id, txn)
	return err
}

// commitTxn puts all that the file has written to the guards, and rolls it back if they refuse.
// The opener is told of that when the given request is finished.
func (f *File) commitTxn(request uint64, txn *staging.WriteTxn) error {
	defer txn.Commit()
	attr, err := f.backing.Stat()
	if err != nil || attr.Nlink == 0 {
		return nil
	}
	e := f.enforcer
	authorizer := e.Authorizer()
	path := f.Name().Path
	content := staging.Overlay{File: txn.Reader(), Size: attr.Size}
	event := &guard.Event{Check: policy.Check{Path: path, Op: groups.Edit}, Stage: guard.Save, File: content.Content, Write: txn.Describe(authorizer, path)}
	d := e.waiveAny(authorizer.DecideTransfer(authz.Close, event))
	opener := f.callerOf(vfs.Caller{Request: request})
	if d.GoesAhead() {
		return f.recordOnce(opener, authz.Close, d)
	}
	if attr.Size != txn.Size {
		d.Reason += "; it stands, as a program outside is writing to the file too"
		d.IsWaived = true
		return e.record(opener, &authz.Op{Kind: authz.Close}, &d)
	}
	d.Reason += f.rollBack(txn)
	return e.Refuse(opener, authz.Close, d)
}
