package guard

import "github.com/sandboxfs/sandboxfs/policy"

// ruleGuard decides by a set of rules: the policy's own, or a guard's built-in ones.
type ruleGuard struct {
	source   []policy.Rule
	compiled [1]*policy.Rules
}

func newRules(rules []policy.Rule, fallback policy.Verdict) *ruleGuard {
	return &ruleGuard{rules, [1]*policy.Rules{policy.Compile(rules, fallback)}}
}

func (g *ruleGuard) info() info { return info{} }

func (g *ruleGuard) check(c policy.Check) policy.Decision { return g.compiled[0].Decide(c) }

func (g *ruleGuard) patterns() []*policy.Rules { return g.compiled[:] }
