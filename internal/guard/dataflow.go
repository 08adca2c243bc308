package guard

import (
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/policy"
)

func init() {
	register(kind{
		name:  "data-flow",
		order: 160,
		keys:  []string{"max_bytes_read", "max_bytes_written"},
		build: newDataFlow,
	})
}

// dataFlow refuses a session that is past its budget of bytes.
type dataFlow struct {
	baseReviewer
	read, written budget
}

func (g *dataFlow) info() info {
	return info{reviewer: g, counter: g, inspectsIO: true, summary: g.summary}
}

type budget struct {
	verb string
	max  int64  // 0 for no limit
	used *int64 // guarded by SessionState.mu
}

func newDataFlow(s *settings) guard {
	budgetOf := func(verb string) budget {
		return budget{
			verb: verb,
			max:  last(s, "max_bytes_"+verb, 0, strictyaml.ParseSize),
			used: stateOf[int64](s.session.SessionState, s.stateKey(verb)),
		}
	}
	g := &dataFlow{read: budgetOf("read"), written: budgetOf("written")}
	s.need(g.read.max > 0 || g.written.max > 0, "max_bytes_read or max_bytes_written")
	return g
}

// budgetFor returns the budget that an event draws on, or nil.
func (g *dataFlow) budgetFor(a *Event) *budget {
	switch {
	case a.Stage == Save || a.Dir:
		return nil
	case a.Op == groups.Read && g.read.max > 0:
		return &g.read
	case a.Op.Group() == "mutate-content" && g.written.max > 0:
		return &g.written
	}
	return nil
}

// review denies an open once the budget is spent, because programs report that better than a failed read.
func (g *dataFlow) review(a *Event) (policy.Decision, error) {
	b := g.budgetFor(a)
	if b == nil {
		return allow, nil
	}
	if a.Stage == Transfer && a.Bytes <= max(b.max-*b.used, 0) {
		return allow, nil
	}
	if a.Stage == Start && *b.used < b.max {
		return allow, nil
	}
	return policy.Decision{Reason: "it would go past this session's budget of " + b.String()}, nil
}

func (g *dataFlow) count(a *Event) {
	if b := g.budgetFor(a); b != nil {
		*b.used += min(a.Bytes, b.max) // capped, so that the sum cannot overflow
	}
}

func (b budget) String() string { return strictyaml.SizeText(b.max) + " " + b.verb }

func (g *dataFlow) needs(string) (all Needs) {
	if g.read.max > 0 {
		all |= Reads
	}
	if g.written.max > 0 {
		all |= Writes
	}
	return all
}

func (g *dataFlow) summary() string {
	var budgets []string
	for _, b := range []budget{g.read, g.written} {
		if b.max > 0 {
			budgets = append(budgets, b.String())
		}
	}
	return "a session has a budget of " + strings.Join(budgets, " and ")
}
