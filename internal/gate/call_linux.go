package gate

import (
	"fmt"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// AdmitCall judges a tool call for a process inside, which sees the tree at root, and records
// whatever a guard had against it. With an error, the call must not go ahead.
func (g *Gate) AdmitCall(c vfs.Caller, root string, call *Call) (audit.Record, error) {
	g.noteCall()
	view := g.View(c, root)
	record := view.JudgeCall(call)
	if record.Refused() && g.options.AuditOnly {
		view.Judge = g.enforced()
		if essential := view.JudgeCall(call); essential.Refused() {
			record = essential
		} else {
			record.Enforced = new(false)
		}
	}
	if record.Verdict == "allow" && record.Evidence == "" {
		return record, nil
	}
	process := g.processes.Identify(c.TID)
	record.PID, record.Command = process.PID, quote.Text(process.Command)
	if record.Refused() && record.Verdict == "ask" {
		record.Event = "passed-on" // what the harness then does is out of sight, so the log does not count it as a refusal
	}
	err := g.log.Append(&record)
	record.Event = ""
	if record.Refused() && record.Verdict == "deny" {
		g.recent.add(record)
	} else if err != nil {
		return record, fmt.Errorf("it cannot be recorded, because the log cannot be written: %w", err)
	}
	g.log.Pace()
	return record, nil
}
