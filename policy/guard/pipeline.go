// Package guard compiles a policy into the pipeline that every check passes.
//
// Guards run in a fixed order, and each judges only what is in its subject. The
// first deny stops the pipeline, and an ask is kept while later guards run. So a
// guard can only narrow, and the order changes the grounds but never the verdict.
package guard

import (
	"fmt"

	"github.com/sandboxfs/sandboxfs/policy"
)

// guard judges checks. Doing so has no side effects.
type guard interface {
	check(policy.Check) policy.Decision
	// patterns are the rules by which the guard tells paths apart.
	patterns() []*policy.Rules
}

type stage struct {
	name string
	guard
}

// Pipeline is a compiled policy. It is safe for concurrent use.
type Pipeline struct{ stages []stage }

// Decide puts one check to every guard. A guard that panics denies.
func (p *Pipeline) Decide(c policy.Check) (d policy.Decision) {
	var current string
	defer func() {
		if failure := recover(); failure != nil {
			d = policy.Decision{Guard: current, Failed: true, Reason: fmt.Sprintf("the guard %s failed: %v", current, failure)}
		}
	}()
	d.Verdict = policy.Allow
	for i := range p.stages {
		current = p.stages[i].name
		// Among allows the last is kept, which is that of the rules.
		if next := p.stages[i].check(c); next.Verdict < d.Verdict || d.Allowed() && next.Allowed() {
			d, d.Guard = next, current
		}
		if d.Verdict == policy.Deny {
			break
		}
	}
	return d
}

// anyRules reports whether test holds for the rules of some guard.
func (p *Pipeline) anyRules(test func(guard string, rules *policy.Rules) bool) bool {
	for _, s := range p.stages {
		for _, rules := range s.patterns() {
			if test(s.name, rules) {
				return true
			}
		}
	}
	return false
}

// SameBeneath reports whether it is proved that everything beneath folder a
// would be treated the same beneath folder b.
func (p *Pipeline) SameBeneath(a, b string) bool {
	return !p.anyRules(func(_ string, rules *policy.Rules) bool { return !rules.SameBeneath(a, b) })
}

// NamesExactly reports whether a pattern without wildcards spells out this very path.
func (p *Pipeline) NamesExactly(path string) bool {
	return p.anyRules(func(_ string, rules *policy.Rules) bool { return rules.NamesExactly(path) })
}

// ProtectsThrough finds a write-protecting pattern that names path as a folder on its way.
func (p *Pipeline) ProtectsThrough(path string) (d policy.Decision, found bool) {
	p.anyRules(func(guard string, rules *policy.Rules) bool {
		d, found = rules.ProtectsThrough(path)
		d.Guard = guard
		return found
	})
	return d, found
}
