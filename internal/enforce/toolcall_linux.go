package enforce

import (
	"fmt"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// AuthorizeCall has decide rule on a tool call that the hook reports, and records whatever a guard had against it.
// With an error, the call must not go ahead.
func (e *Enforcer) AuthorizeCall(c vfs.Caller, decide func(*authz.Authorizer) audit.Record) (audit.Record, error) {
	e.noteCall()
	record := e.waiveCall(decide(e.Authorizer()), decide)
	if record.Verdict == policy.Allow.String() && record.Evidence == "" {
		return record, nil
	}
	process := e.processes.Identify(c.TID)
	record.PID = process.PID
	record.Command = quote.Text(process.Command)
	if record.Refused() && record.Verdict == policy.Ask.String() {
		record.Event = "passed-on" // the agent asks its user out of sight, so the log does not count this as a refusal
	}
	err := e.log.Append(&record)
	record.Event = ""
	if record.Refused() && record.Verdict == policy.Deny.String() {
		e.denials.add(record)
	} else if err != nil {
		return record, fmt.Errorf("%s%w", cannotRecord, err)
	}
	e.afterUnlock(c.Request, nil)
	return record, nil
}

// RecordDenial logs the refusal of a question from inside the sandbox. The asker gets the record as its answer, so no notice is sent.
func (e *Enforcer) RecordDenial(c vfs.Caller, kind authz.Kind, d authz.Decision) audit.Record {
	record := e.recordOf(&authz.Op{Kind: kind}, &d, e.processes.Identify(c.TID))
	_ = e.log.Append(&record) // the answer is no either way
	e.denials.add(record)
	e.afterUnlock(c.Request, nil)
	return record
}
