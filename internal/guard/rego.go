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
	return g.resolve(r, func(p *program) ([]policy.Decision, error) { return p.checks.Candidates(c) })
}

func (g *regoRules) judgeCall(call *Call) policy.Decision {
	var subject *policy.Check
	if call.Subject != nil {
		subject = new(*call.Subject)
		subject.Path = fromStart(g.start, subject.Path)
	}
	event, err := rego.ReadCall(call.Event, subject, call.Command != "")
	if err != nil {
		return failed(RulesName, err)
	}
	r := resolver{winner: allow, ceiling: policy.Allow}
	if !call.ByPath && g.byDefault {
		r.winner = policy.Decision{Verdict: g.fallback, Reason: fmt.Sprintf("default policy is %s — no rule allows this", g.fallback)}
	}
	return g.resolve(r, func(p *program) ([]policy.Decision, error) {
		candidates, err := p.OnCall(event)
		if err != nil || subject == nil {
			return candidates, err
		}
		// Drop the candidates that the path alone produces. They have been judged as on the mount,
		// which asks for approval itself, and never asks about a listing.
		ofPath, err := p.checks.Candidates(*subject)
		return slices.DeleteFunc(candidates, func(d policy.Decision) bool {
			return slices.ContainsFunc(ofPath, func(o policy.Decision) bool { return o.RuleID == d.RuleID && o.Verdict == d.Verdict })
		}), err
	})
}

func (g *regoRules) resolve(r resolver, ask func(*program) ([]policy.Decision, error)) policy.Decision {
	for i := range g.programs {
		candidates, err := ask(&g.programs[i])
		if err != nil {
			return failed(RulesName, err)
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
