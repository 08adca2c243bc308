package gate

import (
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

const historyGuard = "history"

// kept lets an allowed change go ahead once history has its earlier state, or the log says
// why not. If it returns an error, it has ended the change.
func (g *Gate) kept(req request, path string, op groups.Op, change *history.Change) error {
	loss := change.Loss()
	if loss == nil {
		return nil
	}
	// What could not be kept may lie in a folder that is moving, under a name that is hidden.
	if g.enforced().allows(loss.Path, groups.Stat, false) {
		path = loss.Path
	}
	r := never(path, op, "it could not be undone, and history is required: "+loss.Reason)
	r.Guard, r.errno, r.Alternative = historyGuard, syscall.EACCES, "leave it as it is, or ask a person to make this change"
	if !loss.Forbids {
		process := g.processes.Identify(req.caller.TID)
		err := g.log.Append(&audit.Record{
			Verdict: "allow", Op: req.op, Path: quote.Text(path), Guard: historyGuard, Irreversible: true,
			Reason: quote.Text("not reversible: " + loss.Reason), PID: process.PID, Command: quote.Text(process.Command),
		})
		if err == nil {
			return nil
		}
		r.Reason, r.Alternative = "it could not be undone, and the log cannot be written to say so", ""
	}
	change.Done(false)
	return g.refuse(request{caller: req.caller, op: req.op}, r)
}

// keeping makes an allowed change under history.
func (g *Gate) keeping(req request, path string, op groups.Op, change *history.Change, act func() error) error {
	err := g.kept(req, path, op, change)
	if err == nil {
		err = act()
		change.Done(err == nil)
	}
	return err
}

// nameOf is an object's path, or "" if it has none any more.
func nameOf(o vfs.Object) string {
	if o.Gone {
		return ""
	}
	return o.Path
}
