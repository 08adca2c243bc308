package gate

import (
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

const historyGuard = "history"

// kept lets an allowed change go ahead once history has its earlier state, or its loss has been
// accepted and logged. If it returns an error, it has ended the change.
func (g *Gate) kept(req request, path string, op groups.Op, change *history.Change) error {
	loss := change.Loss()
	if loss == nil {
		return nil
	}
	// What could not be kept may lie in a folder that is moving, under a name that is hidden.
	if g.enforced().allows(loss.Path, groups.Stat, false) {
		path = loss.Path
	}
	req = request{caller: req.caller, op: req.op}
	r := g.answered(&req, g.ruleOnLoss(path, op, loss))
	if r.Allowed() {
		if g.recordLoss(req, r, loss) == nil {
			change.AcceptLoss()
			return nil
		}
		r = r.because("it could not be undone, and the log cannot be written to say so")
	}
	change.Done(false)
	if r.Verdict == policy.Ask {
		return g.ask(req, r)
	}
	return g.refuse(req, r)
}

func (g *Gate) ruleOnLoss(path string, op groups.Op, loss *history.Loss) ruling {
	r := allowed().as(path, op)
	switch {
	case loss.Response == history.Refuse:
		r = r.because("it could not be undone, and history is required: " + loss.Reason)
		r.Alternative = "leave it as it is, or ask a person to make this change"
	case loss.Response == history.Ask && !g.options.AuditOnly:
		r = r.because("it could not be undone, so it needs approval: " + loss.Reason)
		r.Verdict = policy.Ask
	}
	r.Guard = historyGuard
	r.errno = syscall.EACCES
	return r
}

func (g *Gate) recordLoss(req request, r ruling, loss *history.Loss) error {
	process := g.processes.Identify(req.caller.TID)
	record := g.fromRoot(audit.Record{
		Verdict:      "allow",
		Op:           req.op,
		Path:         quote.Text(r.Path),
		Guard:        historyGuard,
		Irreversible: true,
		Reason:       quote.Text(audit.IrreversiblePrefix + loss.Reason),
		Request:      r.request,
		By:           quote.Text(r.by),
		PID:          process.PID,
		Command:      quote.Text(process.Command),
	})
	return g.log.Append(&record)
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

// recorded calls act to write through the handle, so that history can tell the sandbox's writes from the host's.
func (h *handle) recorded(c vfs.Caller, op string, act func() error) error {
	h.recording.Lock()
	hasBegun := h.history.BeginWrite()
	if !hasBegun {
		if err := h.renewHistory(c, op); err != nil {
			h.recording.Unlock()
			return err
		}
		// If the host has written yet again, this write will pass for the host's, and undo will leave the file alone.
		hasBegun = h.history.BeginWrite()
	}
	file := h.history
	h.recording.Unlock()
	if hasBegun {
		defer file.EndWrite()
	}
	return act()
}

// renewHistory has history keep the file's present content. It needs recording.
func (h *handle) renewHistory(c vfs.Caller, op string) error {
	g := h.gate
	at := g.handles.nameOf(h)
	change := g.prepared(g.options.History.Writing, vfs.NodeRef{Path: at.path, Gone: at.lost}, h.File)
	if err := g.kept(request{caller: c, op: op}, at.path, groups.Edit, change); err != nil {
		return err
	}
	h.history.Close()
	h.history = change.KeepOpen()
	if h.isUnseen {
		h.history.WriteUnseen()
	}
	return nil
}

// closeHistory follows the handle's last write.
func (h *handle) closeHistory() {
	h.recording.Lock()
	defer h.recording.Unlock()
	if h.gate.mappable.has(h.id) {
		h.history.CloseMapped()
	} else {
		h.history.Close()
	}
	h.history = nil
}

// nameOf is an object's path, or "" if it has none any more.
func nameOf(o vfs.NodeRef) string {
	if o.Gone {
		return ""
	}
	return o.Path
}
