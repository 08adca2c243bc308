package enforce

import (
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// historyGuard is named as the guard in the records of changes that cannot be undone.
const historyGuard = "history"

// history gives the recorder for the permit's change, which may be nil.
func (p Permit) history() *history.Recorder {
	if p.caller.SkipsHistory {
		return nil
	}
	return p.enforcer.options.History
}

// requireHistory lets an allowed change go ahead once history has its earlier state, or its loss
// has been accepted and logged. If it returns an error, it has ended the change.
func (e *Enforcer) requireHistory(c vfs.Caller, kind authz.Kind, path string, op groups.Op, change *history.Change) error {
	loss := change.Loss()
	if loss == nil {
		return nil
	}
	// What could not be kept may lie in a directory that is moving, under a name that is hidden.
	if e.Binding().AllowsFile(loss.Path, groups.Stat) {
		path = loss.Path
	}
	if err := e.authorizeLoss(c, &authz.Op{Kind: kind}, e.decideLoss(path, op, loss), loss); err != nil {
		change.Done(false)
		return err
	}
	change.AcceptLoss()
	return nil
}

func (e *Enforcer) decideLoss(path string, op groups.Op, loss *history.Loss) authz.Decision {
	d := authz.Allow(path, op)
	d.Guard = historyGuard
	d.Errno = syscall.EACCES
	switch loss.Response {
	case history.Refuse:
		d = d.Deny("it could not be undone, and history is required: " + loss.Reason)
		d.Alternative = "leave it as it is, or ask a person to make this change"
	case history.Ask:
		d = d.Deny("it could not be undone, so it needs approval: " + loss.Reason)
		d.Verdict = policy.Ask
		d = e.waiveAny(d)
	}
	return d
}

func (e *Enforcer) authorizeLoss(c vfs.Caller, op *authz.Op, d authz.Decision, loss *history.Loss) (err error) {
	if d.Verdict == policy.Ask && !d.IsWaived {
		if d, err = e.obtainApproval(c, op, d, e.describeLoss(c, op, d)); err != nil {
			return err
		}
	}
	if !d.GoesAhead() {
		return e.refuse(c, op, d)
	}
	process := e.processes.Identify(c.TID)
	err = e.log.Append(&audit.Record{
		Verdict:      policy.Allow.String(),
		Op:           op.Kind.String(),
		Path:         quote.Text(e.fromRoot(d.Path)),
		Guard:        historyGuard,
		Irreversible: true,
		Reason:       quote.Text(audit.IrreversiblePrefix + loss.Reason),
		Request:      d.RequestID,
		By:           quote.Text(d.AnsweredBy),
		PID:          process.PID,
		Command:      quote.Text(process.Command),
	})
	if err != nil {
		return e.refuse(c, op, d.Deny("it could not be undone, and the log cannot be written to say so"))
	}
	return nil
}

// beginHistory calls begin for a change of file. A rollback may have unlinked the file since it was opened.
// History must know that, or it would take it for a file that had always been there, and undo would bring it back.
func (e *Enforcer) beginHistory(begin func(string, tree.File) *history.Change, name Name, file tree.File) *history.Change {
	if e.Authorizer().Pipeline.InspectsIO() {
		e.names.RLock()
		defer e.names.RUnlock()
		if attr, err := file.Stat(); err == nil && attr.Nlink == 0 {
			name.IsLost = true
		}
	}
	if name.IsLost {
		return begin("", file)
	}
	return begin(name.Path, file)
}

// withHistory calls act to write to the file, so that history can tell the sandbox's writes from the host's.
func (f *File) withHistory(c vfs.Caller, kind authz.Kind, act func() error) error {
	f.historyMu.Lock()
	hasBegun := f.history.BeginWrite()
	if !hasBegun {
		if err := f.renewHistory(c, kind); err != nil {
			f.historyMu.Unlock()
			return err
		}
		// If the host has written yet again, this write will pass for the host's, and undo will leave the file alone.
		hasBegun = f.history.BeginWrite()
	}
	followed := f.history
	f.historyMu.Unlock()
	if hasBegun {
		defer followed.EndWrite()
	}
	return act()
}

// renewHistory has history keep the file's present content. It needs historyMu.
func (f *File) renewHistory(c vfs.Caller, kind authz.Kind) error {
	e := f.enforcer
	name := f.Name()
	change := e.beginHistory(e.options.History.Writing, name, f.backing)
	if err := e.requireHistory(c, kind, name.Path, groups.Edit, change); err != nil {
		return err
	}
	f.history.Close()
	f.history = change.KeepOpen()
	if e.passthrough.isWriter(f) {
		f.history.WriteUnseen()
	}
	return nil
}

// endTxnWithHistory ends the file's write transaction. History counts a rollback as the sandbox's write too.
func (f *File) endTxnWithHistory() {
	if f.txn == nil {
		return
	}
	f.historyMu.Lock()
	followed := f.history
	hasBegun := followed.BeginWrite()
	f.historyMu.Unlock()
	_ = f.leaveTxn() // the program has gone on, and hears of a refusal on its standard error
	if hasBegun {
		followed.EndWrite()
	}
}

func (f *File) closeHistory() {
	f.historyMu.Lock()
	defer f.historyMu.Unlock()
	if f.access.Edit {
		f.enforcer.passthrough.dropWriter(f)
	}
	switch {
	case f.history == nil:
	case f.enforcer.passthrough.mayBeMapped(f.id):
		f.history.CloseMapped()
	default:
		f.history.Close()
	}
	f.history = nil
	f.hasEnded = true
}
