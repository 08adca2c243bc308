package authz

import (
	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/policy"
)

// This file is for questions about an operation that nobody is performing, as inspect and the hook ask them.

// usualKinds has the operation by which each tool is most often used.
var usualKinds = map[groups.Op]Kind{
	groups.Read:         Open,
	groups.Edit:         Open,
	groups.Append:       Open,
	groups.Create:       Create,
	groups.CreateAppend: Create,
	groups.Grep:         Search,
	groups.Mkdir:        Mkdir,
	groups.Delete:       Unlink,
	groups.Move:         Rename,
	groups.Copy:         CopyFrom,
	groups.Link:         Symlink,
}

// WithGuards adds to the decision on one check what the guards that look past its path would say.
func (a *Authorizer) WithGuards(d Decision) Decision {
	if !a.Pipeline.Reviews() || d.Verdict == policy.Deny || d.Path == "" || !guard.Reviewed(d.Op) {
		return d
	}
	e := evaluation{Authorizer: a, kind: usualKinds[d.Op], decision: d}
	e.evaluate(e.eventFor(d.Check))
	return e.decision
}

// Trace gives each guard's verdict on a check, up to the first deny.
func (a *Authorizer) Trace(c policy.Check) []guard.Signal {
	e := evaluation{Authorizer: a, kind: usualKinds[c.Op]}
	defer e.closeFiles()
	return a.Pipeline.Walk(e.eventFor(c))
}
