package enforce

import (
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// changesCopy is the reason that the log gives with an allowed change to a private copy.
const changesCopy = "the change goes to the sandbox's private copy"

// RecordHold logs that the change to path is held, and gives the line that says so to the hook and to why.
func (e *Enforcer) RecordHold(c vfs.Caller, path, reason string) {
	process := e.processes.Identify(c.TID)
	record := audit.Record{
		Verdict: audit.Allow,
		Op:      authz.Hold.String(),
		Held:    true,
		Path:    quote.Text(e.fromRoot(path)),
		Reason:  quote.Text(reason),
		PID:     process.PID,
		Command: quote.Text(process.Command),
	}
	_ = e.log.Append(&record) // the change itself is in the log already
	e.denials.add(record)
}

// TellOfHold writes to the caller's standard error that the change to path is held, once its request is finished.
func (e *Enforcer) TellOfHold(c vfs.Caller, path, reason string) {
	if e.options.Notify {
		record := audit.Record{Held: true, Path: quote.Text(e.fromRoot(path)), Reason: quote.Text(reason)}
		e.afterUnlock(c.Request, &notice{e.processes.Identify(c.TID), record.Line()})
	}
}

// BeginHold is called before a private copy changes. It gives the number of the checkpoint that the change comes after.
func (e *Enforcer) BeginHold() (checkpoint int) {
	e.hasNewHolds.Store(true)
	return int(e.checkpoint.Load())
}

// CanAsk reports whether a question would be put to a person now.
func (e *Enforcer) CanAsk() bool { return e.options.Approvals.IsWatched() }

// PauseForClose reports whether the request may still wait for the kernel to report a close. If so, it is to return vfs.ErrRetry.
func (e *Enforcer) PauseForClose(c vfs.Caller) bool { return e.requests.pauseForClose(c.Request) }
