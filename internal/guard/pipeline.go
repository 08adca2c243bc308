// Package guard compiles a policy into the pipeline that every check passes.
//
// Guards run in a fixed order, and each judges only what is in its subject. The
// first deny stops the pipeline, and an ask is kept while later guards run. So a
// guard can only narrow, and the order changes the grounds but never the verdict.
//
// There are two questions. [Pipeline.Decide] is about a path alone: its answer may be cached,
// and asked about things that nobody is doing. [Pipeline.Review] is about an [Event] on a path
// that is allowed, and is for the guards that look at content or at the session's past.
package guard

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/policy"
)

// guard judges checks. Doing so has no side effects.
type guard interface {
	check(policy.Check) policy.Decision
	// patterns are the rules by which the guard tells paths apart.
	patterns() []*policy.Rules
}

// offMount is the start of a guard that judges nothing on the mount, and is never asked about it.
type offMount struct{}

func (offMount) check(policy.Check) policy.Decision { return allow }
func (offMount) patterns() []*policy.Rules          { return nil }
func (offMount) pastTheMount()                      {}

type stage struct {
	name string
	guard
	// source is the file and line that name the guard.
	source string
	// severity is set for an advisory guard, and promoted in its place for one that has been.
	severity, promoted string
}

// Pipeline is a compiled policy. It is safe for concurrent use.
type Pipeline struct {
	stages []stage
	// deciding are the stages that Decide asks, reviewing those that Review does, and counting those that Commit tells.
	deciding, reviewing, counting []*stage
	inspectsIO                    bool
	memory                        *SessionState
	files                         []string
	hash                          string
	named                         []NamedRule
	notes                         []string
}

func newPipeline(memory *SessionState, stages ...stage) *Pipeline {
	p := &Pipeline{stages: stages, memory: memory}
	for i := range stages {
		s := &stages[i]
		if _, elsewhere := s.guard.(interface{ pastTheMount() }); elsewhere {
			continue
		}
		if _, reviews := s.guard.(reviewer); reviews || s.severity != "" {
			p.reviewing = append(p.reviewing, s)
		} else {
			p.deciding = append(p.deciding, s)
		}
		if _, counts := s.guard.(counter); counts {
			p.counting = append(p.counting, s)
		}
		p.inspectsIO = p.inspectsIO || slices.Contains(seeingBytes, s.name)
	}
	return p
}

// Decide puts one check to every guard. A guard that panics denies.
func (p *Pipeline) Decide(c policy.Check) (d policy.Decision) {
	var current string
	defer func() {
		if failure := recover(); failure != nil {
			d = failed(current, failure)
		}
	}()
	d.Verdict = policy.Allow
	for _, s := range p.deciding {
		current = s.name
		// Among allows the last is kept, which is that of the rules.
		next := s.check(c)
		if s.promoted != "" {
			next = s.promote(next)
		}
		if next.Verdict < d.Verdict || d.Allowed() && next.Allowed() {
			d, d.Guard = next, current
		} else if next.Verdict == policy.Ask {
			d.Join(&next)
		}
		if d.Verdict == policy.Deny {
			break
		}
	}
	return d
}

// anyRules reports whether test holds for the rules of some guard.
func (p *Pipeline) anyRules(test func(guard string, rules *policy.Rules) bool) bool {
	for _, s := range p.deciding {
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
	if slices.ContainsFunc(p.deciding, func(s *stage) bool { _, opaque := s.guard.(*regoRules); return opaque }) {
		return false
	}
	for _, s := range p.reviewing {
		if r, ok := s.guard.(reviewer); ok && slices.ContainsFunc(r.indexes(), func(x *index.Index) bool { return !x.SameBeneath(a, b) }) {
			return false
		}
	}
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
