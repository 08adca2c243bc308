package enforce

import (
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/enforce/notify"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

const cannotRecord = "it cannot be recorded, because the log cannot be written: "

// Authorize decides an operation and records the decision. It gives a permit only if the operation
// may go ahead, and for a change only once its record is in the log.
// After vfs.ErrRetry, the caller is to call [Enforcer.Await] and then start again.
func (e *Enforcer) Authorize(c vfs.Caller, op *authz.Op) (Permit, error) {
	op.Purpose = c.Purpose
	d := e.Authorizer().Decide(op)
	if d.AwaitsClose && e.requests.pauseForClose(c.Request) {
		return Permit{}, vfs.ErrRetry
	}
	d = e.waive(op, d)
	if d.IsRedirect() && !d.GoesAhead() {
		return Permit{}, d.Errno
	}
	permit := Permit{enforcer: e, caller: c, op: op}
	if !d.IsWaived && isOnlyRulesAsking(&d) && (e.concernsProvisional(op) || e.takeMoveBack(op)) {
		permit.approved = d.Askers()
		permit.isProvisional = op.Kind == authz.Create
		d = d.WithoutAsk()
	}
	if d.Verdict == policy.Ask && !d.IsWaived {
		permit.approved = d.Askers()
		var err error
		if d, err = e.obtainApproval(c, op, d, e.describe(c, op, d)); err != nil {
			return Permit{}, err
		}
		e.noteApproved(op)
	}
	d = e.count(d)
	if !d.GoesAhead() {
		return Permit{}, e.refuse(c, op, d)
	}
	if e.needsRecord(&d) {
		if err := e.record(c, op, &d); err != nil {
			return Permit{}, err
		}
	}
	return permit, nil
}

// count has the guards count an operation that is to go ahead. They refuse it after all if others have used up its budget since.
func (e *Enforcer) count(d authz.Decision) authz.Decision {
	if !d.GoesAhead() || len(d.Events) == 0 {
		return d
	}
	d.Merge(d.Events[0], e.commitEvents(d.Events))
	return d
}

func (e *Enforcer) needsRecord(d *authz.Decision) bool {
	if !d.Allowed() || d.Evidence != nil {
		return true
	}
	return !d.IsPartOfCreate && (d.Op.Changes() || e.options.LogReads)
}

// record logs an operation that is to go ahead. If the log cannot be written, it refuses the operation.
func (e *Enforcer) record(c vfs.Caller, op *authz.Op, d *authz.Decision) error {
	process := e.processes.Identify(c.TID)
	record := e.recordOf(op, d, process)
	if e.role == privateCopies && d.Allowed() && d.Op.Changes() {
		record.Reason = changesCopy
	}
	e.addFactsForLearning(&record, op)
	err := e.appendAllowed(&record)
	if err == nil {
		return nil
	}
	record.Reason = quote.Text(cannotRecord + err.Error())
	record.Alternative = ""
	e.report(c.Request, process, &record)
	return syscall.EACCES
}

// appendAllowed logs an operation that is to go ahead. It lets the log fold a routine change in a generated folder.
func (e *Enforcer) appendAllowed(r *audit.Record) error {
	if e.options.LogReads || e.role != rootTree || !r.IsRoutine() {
		return e.log.Append(r)
	}
	folder := e.options.Generated.FolderOf(string(r.Path))
	if folder == "" || r.To != "" && !hostpath.Within(string(r.To), folder) {
		return e.log.Append(r)
	}
	return e.log.AppendGenerated(r, folder)
}

// refuse logs a refusal, has its process told why, and gives the caller's error.
func (e *Enforcer) refuse(c vfs.Caller, op *authz.Op, d authz.Decision) error {
	process := e.processes.Identify(c.TID)
	if e.isProbe(c, process, &d) {
		return d.RefusalErrno()
	}
	d = e.Authorizer().WithAlternative(d)
	record := e.recordOf(op, &d, process)
	_ = e.log.Append(&record) // the answer is no either way
	if d.Hidden {
		e.afterUnlock(c.Request, nil)
	} else {
		e.report(c.Request, process, &record)
	}
	return d.RefusalErrno()
}

// Refuse logs and explains a refusal that was decided elsewhere, and gives the caller's error.
func (e *Enforcer) Refuse(c vfs.Caller, kind authz.Kind, d authz.Decision) error {
	return e.refuse(c, &authz.Op{Kind: kind}, d)
}

// report passes a refusal on to the sandbox.
func (e *Enforcer) report(request uint64, process notify.Process, record *audit.Record) {
	e.denials.add(*record)
	if e.options.Notify {
		e.afterUnlock(request, &notice{process, record.Line()})
	} else {
		e.afterUnlock(request, nil)
	}
}

// recordOf builds the record of a decision. Its paths are relative to the session's root.
func (e *Enforcer) recordOf(op *authz.Op, d *authz.Decision, process notify.Process) audit.Record {
	record := d.Record(op.Kind)
	record.PID = process.PID
	record.Command = quote.Text(process.Command)
	record.Path = quote.Text(e.fromRoot(d.Path))
	// The refusal of a rename or a link is about the name that was refused, which may be the destination.
	if len(op.Moves) > 0 && (d.Allowed() || d.Path == op.Moves[0].From) {
		e.setBothPaths(&record, &op.Moves[0])
	}
	return record
}

func (e *Enforcer) setBothPaths(record *audit.Record, m *authz.Move) {
	record.Path = quote.Text(e.fromRoot(m.From))
	record.To = quote.Text(e.fromRoot(m.To))
}
