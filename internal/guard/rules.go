package guard

import (
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/policy"
)

// ruleGuard decides by a set of rules: the policy's own, or a guard's built-in ones.
type ruleGuard struct {
	source   []policy.Rule
	compiled [1]*policy.Rules
	// forDisposable has the rules without those of the no-delete preset. It is nil if there are none of those.
	forDisposable *policy.Rules
}

func newRules(rules []policy.Rule, fallback policy.Verdict) *ruleGuard {
	g := &ruleGuard{source: rules, compiled: [1]*policy.Rules{policy.Compile(rules, fallback)}}
	if slices.ContainsFunc(rules, isNoDelete) {
		g.forDisposable = policy.Compile(slices.DeleteFunc(slices.Clone(rules), isNoDelete), fallback)
	}
	return g
}

func isNoDelete(r policy.Rule) bool { return strings.HasPrefix(r.ID, policy.NoDeletePrefix) }

// HasNoDelete reports whether the no-delete preset is in force.
func (p *Pipeline) HasNoDelete() bool { return p.hasNoDelete }

func (g *ruleGuard) info() info { return info{} }

func (g *ruleGuard) check(c policy.Check) policy.Decision {
	if c.IsDisposable && g.forDisposable != nil {
		return g.forDisposable.Decide(c)
	}
	return g.compiled[0].Decide(c)
}

func (g *ruleGuard) patterns() []*policy.Rules { return g.compiled[:] }
