package hook

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
)

// beforeTool judges a tool call in a live session. Codex sends no event after a file tool fails,
// so it is told in advance if the confinement will block one of the call's paths.
func beforeTool(e event, ask Ask) (*Reply, error) {
	reply, err := judge(e, ask)
	if reply != nil || err != nil || !e.fromCodex() {
		return reply, err
	}
	calls := readCalls(e)
	if calls.fileUses() == nil {
		return nil, nil
	}
	why, err := ask(query.Request{Op: "why"})
	if err != nil {
		return nil, nil //nolint:nilerr // the call is allowed, and an error would block it
	}
	return inform(e, calls.explain(why.Confinement)), nil
}

// judge asks for a verdict on a tool call. It returns no reply for an allow, because an explicit allow would skip the harness's own prompts.
func judge(e event, ask Ask) (*Reply, error) {
	request := query.Request{
		Op:     query.CallOp,
		Event:  e.text,
		Dir:    resolved(e.Dir),
		Home:   resolved(os.Getenv("HOME")),
		CanAsk: e.canAsk(),
	}
	answer, err := ask(request)
	if err != nil || answer.Verdict == audit.Allow {
		return nil, err
	}
	if len(answer.Refusals) != 1 {
		return nil, fmt.Errorf("the session gave no verdict; run the program that it serves, %s", ownProgram)
	}
	reason := shorten(objection(&answer.Refusals[0]), maxDigest)
	switch {
	case e.Name != geminiBefore:
		return &Reply{Output: Output{Event: e.Name, Decision: answer.Verdict, Reason: reason}}, nil
	case answer.Verdict == audit.Ask:
		return &Reply{Decision: answer.Verdict, Reason: reason, Message: reason}, nil
	}
	return &Reply{Decision: answer.Verdict, Reason: reason}, nil
}

func objection(r *audit.Record) string {
	if r.Verdict == audit.Ask {
		return quote.Line("sandboxfs: policy asks about " + r.Subject() + ": " + string(r.Reason))
	}
	return r.Line()
}

// resolved returns dir as an absolute path without symlinks. The hook resolves it because the session may see different directories.
func resolved(dir string) quote.Text {
	if dir == "" {
		return ""
	}
	dir, _ = filepath.Abs(dir)
	if target, err := filepath.EvalSymlinks(dir); err == nil {
		dir = target
	}
	return quote.Text(dir)
}
