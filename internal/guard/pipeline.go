// Package guard compiles a policy into the pipeline that every check passes.
//
// Guards run in a fixed order, and each allows whatever it is not concerned with. The first
// deny stops the pipeline, and an ask is kept while later guards run. So a guard can only
// narrow what is allowed, and the order changes the reason given but never the verdict.
//
// There are two questions. [Pipeline.Decide] is about a path alone: its answer may be cached,
// and it may be asked about hypothetical operations. [Pipeline.Review] is about an [Event] on a path
// that is allowed, and is for the guards that look at content or at the session's past.
//
// To add a guard, write one file. It calls register with the guard's name, order and settings,
// and its type has an info method that declares the guard's roles. See dataflow.go for an example.
package guard

import (
	"cmp"
	"slices"

	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/policy"
)

// stage is a guard at its place in a pipeline.
type stage struct {
	name  string
	guard guard
	// info is what the guard declares. newPipeline fills it in.
	info info
	// source is the file and line that name the guard.
	source string
	// severity is set for an advisory guard, whose objections are only reported.
	severity string
	// promoted is set instead of severity for an advisory guard whose objections have been promoted to denials.
	promoted string
	// fallback is set for a policy's rules. It is that policy's default.
	fallback *policy.Verdict
}

// Pipeline is a compiled policy. It is safe for concurrent use.
type Pipeline struct {
	stages    []stage
	deciding  []*stage // the stages that Decide asks
	reviewing []*stage // the stages that Review asks
	counting  []*stage // the stages that Commit updates
	// holdable are the sets of rules among which some may hold.
	holdable []*policy.Rules
	// credentials is the default list of credential files, or nil if that is not in force.
	credentials *credentialList

	inspectsIO  bool
	hasNoDelete bool
	state       *SessionState
	rules       []policy.Rule
	files       []string
	hash        string
	named       []NamedRule
	notes       []string
}

func newPipeline(state *SessionState, stages ...stage) *Pipeline {
	p := &Pipeline{stages: stages, state: state}
	for i := range stages {
		s := &stages[i]
		s.info = s.guard.info()
		if s.info.offMount {
			continue
		}
		// An advisory guard is asked in Review even if it decides by path, because Decide returns no signals.
		if s.info.decidesByPath() && !s.isAdvisory() {
			p.deciding = append(p.deciding, s)
			p.holdable = append(p.holdable, s.guard.patterns()...)
			p.credentials = cmp.Or(p.credentials, s.info.credentials)
		} else {
			p.reviewing = append(p.reviewing, s)
		}
		if s.info.counter != nil {
			p.counting = append(p.counting, s)
		}
		if s.info.inspectsIO {
			p.inspectsIO = true
		}
	}
	return p
}

// Decide asks each guard that decides by path about one check. A guard that panics denies.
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
		next := s.guard.check(c)
		if s.promoted != "" {
			next = s.promote(next)
		}
		stricter := next.Verdict < d.Verdict
		// Among allows the last is kept, which is that of the rules.
		bothAllow := d.Allowed() && next.Allowed()
		if stricter || bothAllow {
			d = next
			d.Guard = current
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
		for _, rules := range s.guard.patterns() {
			if test(s.name, rules) {
				return true
			}
		}
	}
	return false
}

// SameBeneath reports whether everything beneath directory a would provably be treated the same beneath directory b.
func (p *Pipeline) SameBeneath(a, b string) bool {
	if slices.ContainsFunc(p.deciding, func(s *stage) bool { return s.info.opaque }) {
		return false
	}
	differs := func(x *index.Index) bool { return !x.SameBeneath(a, b) }
	for _, s := range p.reviewing {
		if s.info.reviewer != nil && slices.ContainsFunc(s.info.reviewer.indexes(), differs) {
			return false
		}
	}
	return !p.anyRules(func(_ string, rules *policy.Rules) bool { return !rules.SameBeneath(a, b) })
}

// NamesExactly reports whether a pattern without wildcards spells out this very path.
func (p *Pipeline) NamesExactly(path string) bool {
	return p.anyRules(func(_ string, rules *policy.Rules) bool { return rules.NamesExactly(path) })
}

// ProtectsThrough finds a write-protecting pattern that has path as one of its parent directories.
func (p *Pipeline) ProtectsThrough(path string) (d policy.Decision, found bool) {
	p.anyRules(func(guard string, rules *policy.Rules) bool {
		d, found = rules.ProtectsThrough(path)
		d.Guard = guard
		return found
	})
	return d, found
}
