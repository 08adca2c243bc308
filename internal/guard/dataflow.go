package guard

import (
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/policy"
)

// dataFlow refuses a session that is past its budget of bytes.
type dataFlow struct {
	pathless
	read, written budget
}

type budget struct {
	verb string
	most int64 // 0 for no limit
	used *int64
}

func newDataFlow(s *settings) guard {
	budgetOf := func(verb string) budget {
		return budget{verb, last(s, "max_bytes_"+verb, 0, strictyaml.ParseSize), recall[int64](s.session.SessionState, s.name+" "+verb)}
	}
	g := &dataFlow{read: budgetOf("read"), written: budgetOf("written")}
	s.need(g.read.most > 0 || g.written.most > 0, "max_bytes_read or max_bytes_written")
	return g
}

func (g *dataFlow) budgetFor(a *Event) *budget {
	switch {
	case a.Stage == Save || a.Dir:
	case a.Op == groups.Read && g.read.most > 0:
		return &g.read
	case a.Op.Group() == "mutate-content" && g.written.most > 0:
		return &g.written
	}
	return nil
}

// review refuses an open once nothing is left, as programs report that better than a failed read.
func (g *dataFlow) review(a *Event) (policy.Decision, error) {
	b := g.budgetFor(a)
	if b == nil || a.Stage == Transfer && a.Bytes <= max(b.most-*b.used, 0) || a.Stage == Start && *b.used < b.most {
		return allow, nil
	}
	return policy.Decision{Reason: "it would go past this session's budget of " + b.String()}, nil
}

func (g *dataFlow) count(a *Event) {
	if b := g.budgetFor(a); b != nil {
		*b.used += min(a.Bytes, b.most) // which cannot overflow
	}
}

func (b budget) String() string { return strictyaml.SizeText(b.most) + " " + b.verb }

func (g *dataFlow) needs(string) (all Needs) {
	if g.read.most > 0 {
		all |= Reads
	}
	if g.written.most > 0 {
		all |= Writes
	}
	return all
}

func (g *dataFlow) summary() string {
	var budgets []string
	for _, b := range []budget{g.read, g.written} {
		if b.most > 0 {
			budgets = append(budgets, b.String())
		}
	}
	return "a session has a budget of " + strings.Join(budgets, " and ")
}
