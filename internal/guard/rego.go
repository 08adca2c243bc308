package guard

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/guard/rego"
	"github.com/sandboxfs/sandboxfs/policy"
)

// regoRules is the rules guard of a policy that has rules in Rego as well as in YAML.
type regoRules struct {
	*ruleGuard
	// start is the folder that the rules in Rego take for the root.
	start    string
	fallback policy.Verdict
	// byDefault says that fallback also settles a call with no path. It does not where all the Rego is the user's.
	byDefault bool
	programs  []program
	disabled  disabled
	// ids are those of the Rego rules in force.
	ids []string
}

func (g *regoRules) info() info {
	return info{opaque: true, callJudge: g, summary: g.summary}
}

type program struct {
	*rego.Program
	checks *rego.Checks
}

func (g *regoRules) check(c policy.Check) policy.Decision {
	d := g.ruleGuard.check(c)
	if d.Hidden || c.Op == groups.Stat {
		return d
	}
	// Under default: deny, a Rego rule may supply the reason for a denial, but cannot allow the path.
	r := resolver{winner: d, contested: d.Rule != "", ceiling: policy.Allow}
	if !r.contested && g.fallback == policy.Deny {
		r.ceiling = policy.Deny
	}
	c.Path = fromStart(g.start, c.Path)
	for _, p := range g.programs {
		candidates, err := p.checks.Candidates(c)
		if err != nil {
			return failed(RulesName, err)
		}
		for _, candidate := range candidates {
			if g.isEnabled(candidate) {
				r.offer(candidate)
			}
		}
	}
	return r.winner
}

func (g *regoRules) isEnabled(candidate policy.Decision) bool {
	return g.disabled.by(candidate.RuleID) == nil
}

// resolver picks among candidates: deny, then ask, then allow, and the smallest id within each.
type resolver struct {
	// winner is the default's decision until contested is set.
	winner    policy.Decision
	contested bool
	// ceiling is the most permissive verdict that a candidate may have.
	ceiling policy.Verdict
}

// offer makes d the winner if it outranks the current one. Two asks are joined, whichever wins.
func (r *resolver) offer(d policy.Decision) {
	if d.Verdict > r.ceiling {
		return
	}
	if !r.contested {
		r.winner = d
		r.contested = true
		return
	}
	previous := r.winner
	rank := cmp.Or(cmp.Compare(d.Verdict, previous.Verdict), cmp.Compare(d.RuleID, previous.RuleID))
	if rank < 0 {
		r.winner = d
		r.winner.Join(&previous)
	} else {
		r.winner.Join(&d)
	}
}

func (g *regoRules) summary() string {
	const shown = 10
	text := "rules in Rego have their say"
	if len(g.ids) > 0 {
		text += ": " + strings.Join(g.ids[:min(shown, len(g.ids))], ", ")
	}
	if len(g.ids) > shown {
		text += fmt.Sprintf(" and %d more", len(g.ids)-shown)
	}
	return text
}
