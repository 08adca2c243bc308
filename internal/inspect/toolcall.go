package inspect

import (
	"cmp"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Call is an agent's tool call, with what is needed to find its paths.
type Call struct {
	guard.Call
	// Uses are a file tool's, in their order.
	Uses []guard.Use
	// CanAsk says that the agent can put a question to a person.
	CanAsk bool
}

// DecideCall gives the record of a call's verdict. It counts nothing: the mount does that, if the call is made.
func (v *View) DecideCall(c *Call) audit.Record {
	v = v.withTracked()
	d := v.decideCall(c)
	if d.Verdict == policy.Deny && d.Path != "" {
		d = v.Authorizer.WithAlternative(d)
	}
	record := d.Record(authz.ToolCall)
	record.Call = quote.Text(c.Tool)
	if d.Path == "" {
		record.Tool = ""
	}
	return record
}

func (v *View) decideCall(c *Call) authz.Decision {
	paths := &callPaths{View: v, dir: c.Dir, home: c.Home}
	byPath := paths.decideFileTool(c.Uses)
	if byPath.Verdict == policy.Deny {
		return byPath
	}
	if byPath.Allowed() || !c.CanAsk { // if the agent cannot ask, the mount will
		byPath = allowed()
	}
	call := c.Call
	call.Try = paths.decideArgument
	call.Resolve = paths.resolveAbsolute
	call.Files = paths.files
	call.Repository = paths.repositoryOf(c.Cwd)
	call.ByPath = call.ByPath && !paths.leadsOutside
	hasOnePath := !slices.ContainsFunc(c.Uses, func(use guard.Use) bool { return use.Path != c.Uses[0].Path })
	if call.ByPath && hasOnePath {
		call.Subject = paths.lastCheck
	}
	verdict, signals := v.Authorizer.Pipeline.JudgeCall(&call)
	if verdict.Verdict == policy.Ask && !c.CanAsk {
		verdict.Verdict = policy.Deny
		verdict.Reason += ", and this harness cannot ask a person"
		verdict.Alternative = cmp.Or(verdict.Alternative, "ask the user to do it, or to allow it in the policy")
	}
	d := byPath.And(authz.Decision{Decision: verdict})
	d.AddSignals(signals)
	return d
}

// allowed is an allow that is about no path.
func allowed() authz.Decision {
	return authz.Decision{Decision: policy.Decision{Verdict: policy.Allow}}
}
