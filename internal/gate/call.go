package gate

import (
	"cmp"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Call is a harness's tool call, with what is needed to find its paths.
type Call struct {
	guard.Call
	// Uses are a file tool's, in their order.
	Uses []guard.Use
	// CanAsk says that the harness can put a question to a person.
	CanAsk bool
}

// JudgeCall gives the record of a call's verdict. It counts nothing: the mount does that, if the call is made.
func (v *View) JudgeCall(c *Call) audit.Record {
	r := v.ruleOnCall(c)
	if r.Verdict == policy.Deny && r.Path != "" {
		r = v.explained(r)
	}
	record := r.record("call")
	if record.Call = quote.Text(c.Tool); r.Path == "" {
		record.Tool = ""
	}
	return record
}

func (v *View) ruleOnCall(c *Call) ruling {
	paths := &callPaths{View: v, dir: c.Dir, home: c.Home}
	byPath := paths.ofFileTool(c.Uses)
	if byPath.Verdict == policy.Deny {
		return byPath
	} else if byPath.Allowed() || !c.CanAsk { // the mount will ask
		byPath = allowed()
	}
	call := c.Call
	call.Try, call.ByPath = paths.ofCommand, call.ByPath && !paths.outside
	if call.ByPath && !slices.ContainsFunc(c.Uses, func(u guard.Use) bool { return u.Path != c.Uses[0].Path }) {
		call.Subject = paths.last
	}
	d, signals := v.pipeline.JudgeCall(&call)
	if d.Verdict == policy.Ask && !c.CanAsk {
		d.Verdict, d.Reason = policy.Deny, d.Reason+", and this harness cannot ask a person"
		d.Alternative = cmp.Or(d.Alternative, "ask the user to do it, or to allow it in the policy")
	}
	r := byPath.and(ruling{Decision: d})
	for _, s := range signals {
		r.add(audit.Finding{Guard: quote.Text(s.Guard), Verdict: "signal", Severity: quote.Text(s.Severity), Details: quote.Text(s.Reason)})
	}
	return r
}
