package guard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/guard/rego"
	"github.com/sandboxfs/sandboxfs/policy"
)

// regoRules is the guard of the rules, where some are in Rego.
type regoRules struct {
	*ruleGuard
	fallback policy.Verdict
	// byDefault says that fallback also settles a call with no path. It does not where all the Rego is the user's.
	byDefault bool
	programs  []program
	disabled  disabled
	// ids are those of the Rego rules in force.
	ids []string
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
	// Rego may refuse with better words, but opens nothing that default: deny has closed.
	r := resolver{winner: d, contested: d.Rule != "", ceiling: policy.Allow}
	if !r.contested && g.fallback == policy.Deny {
		r.ceiling = policy.Deny
	}
	return g.resolve(r, func(p *program) ([]policy.Decision, error) { return p.checks.Candidates(c) })
}

func (g *regoRules) judgeCall(call *Call) policy.Decision {
	event, err := rego.ReadCall(call.Event, call.Subject, call.Command != "")
	if err != nil {
		return failed(rulesGuard, err)
	}
	r := resolver{winner: allow, ceiling: policy.Allow}
	if !call.ByPath && g.byDefault {
		r.winner = policy.Decision{Verdict: g.fallback, Reason: fmt.Sprintf("default policy is %s — no rule allows this", g.fallback)}
	}
	return g.resolve(r, func(p *program) ([]policy.Decision, error) {
		candidates, err := p.OnCall(event)
		if err != nil || call.Subject == nil {
			return candidates, err
		}
		// What the rules say of the path alone has been judged as on the mount, which asks for itself and never about a listing.
		ofPath, err := p.checks.Candidates(*call.Subject)
		return slices.DeleteFunc(candidates, func(d policy.Decision) bool {
			return slices.ContainsFunc(ofPath, func(o policy.Decision) bool { return o.RuleID == d.RuleID && o.Verdict == d.Verdict })
		}), err
	})
}

func (g *regoRules) resolve(r resolver, ask func(*program) ([]policy.Decision, error)) policy.Decision {
	for i := range g.programs {
		candidates, err := ask(&g.programs[i])
		if err != nil {
			return failed(rulesGuard, err)
		}
		for _, candidate := range candidates {
			if g.disabled.by(candidate.RuleID) == nil {
				r.offer(candidate)
			}
		}
	}
	return r.winner
}

// resolver picks among candidates: deny, then ask, then allow, and the smallest id within each.
type resolver struct {
	// winner is the default's decision until contested is set.
	winner    policy.Decision
	contested bool
	// ceiling is the loosest verdict that is heard.
	ceiling policy.Verdict
}

func (r *resolver) offer(d policy.Decision) {
	switch w := r.winner; {
	case d.Verdict > r.ceiling:
	case !r.contested || cmp.Or(cmp.Compare(d.Verdict, w.Verdict), cmp.Compare(d.RuleID, w.RuleID)) < 0:
		if r.winner = d; r.contested {
			r.winner.Join(&w)
		}
		r.contested = true
	default:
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
