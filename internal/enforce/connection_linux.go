package enforce

import (
	"errors"

	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
)

// DecideConnection decides a connection out of the sandbox. It records nothing.
func (e *Enforcer) DecideConnection(to guard.Destination) authz.Decision {
	return e.waiveAny(e.Authorizer().DecideConnection(to))
}

// RecordConnection logs a decision on a connection by the process pid, which may be 0.
// It returns nil only if the connection may go on. The text of its error is the refusal's line.
func (e *Enforcer) RecordConnection(pid uint32, to guard.Destination, d authz.Decision) error {
	process := e.processes.Identify(pid)
	record := d.ConnectionRecord(to)
	record.PID = process.PID
	record.Command = quote.Text(process.Command)
	err := e.log.Append(&record)
	if d.GoesAhead() {
		if err == nil {
			return nil
		}
		record.Reason = quote.Text(cannotRecord + err.Error())
		record.Alternative = ""
	}
	e.report(noRequest, process, &record)
	return errors.New(record.Line())
}
