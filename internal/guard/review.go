package guard

import (
	"fmt"
	"slices"
	"sync"

	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/policy"
)

// reviewer is a guard that looks past the path.
type reviewer interface {
	guard
	// review has no side effects. An error is a refusal.
	review(*Event) (policy.Decision, error)
	needs(path string) Needs
	// indexes are the patterns by which it tells paths apart.
	indexes() []*index.Index
	// summary says in a few words what it does.
	summary() string
}

// counter is a reviewer that is told of each act that goes ahead. SessionState's lock is held for both.
type counter interface {
	reviewer
	count(*Event)
}

// pathless is the start of a reviewer: it has nothing against any path as such.
type pathless struct{}

func (pathless) check(policy.Check) policy.Decision { return allow }
func (pathless) patterns() []*policy.Rules          { return nil }
func (pathless) needs(string) Needs                 { return 0 }
func (pathless) indexes() []*index.Index            { return nil }

var allow = policy.Decision{Verdict: policy.Allow}

// SessionState is what the guards know of a session. It outlasts a reload. Its zero value is ready.
type SessionState struct {
	// SessionID is set before the first check, if there is a session.
	SessionID string

	mu      sync.Mutex
	byGuard map[string]any
}

func recall[T any](m *SessionState, guard string) *T {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byGuard == nil {
		m.byGuard = map[string]any{}
	}
	if m.byGuard[guard] == nil {
		m.byGuard[guard] = new(T)
	}
	return m.byGuard[guard].(*T)
}

// Signal is what an advisory guard would have refused.
type Signal struct {
	policy.Decision
	Severity string
}

// Reviews reports whether any guard needs to hear of acts.
func (p *Pipeline) Reviews() bool { return len(p.reviewing) > 0 }

// Needs says what the guards must see of the file at path.
func (p *Pipeline) Needs(path string) (all Needs) {
	for _, s := range p.reviewing {
		if r, ok := s.guard.(reviewer); ok {
			all |= r.needs(path)
		}
	}
	return all
}

// HasStricterContentGuards reports whether some guard would refuse content at path that it does not look at in other.
func (p *Pipeline) HasStricterContentGuards(path, other string) bool {
	return slices.ContainsFunc(p.reviewing, func(s *stage) bool {
		r, ok := s.guard.(reviewer)
		return ok && s.severity == "" && r.needs(path)&^r.needs(other)&Content != 0
	})
}

// FiltersReads reports whether a guard may keep part of a file from a reader.
func (p *Pipeline) FiltersReads(path string) bool {
	return slices.ContainsFunc(p.reviewing, func(s *stage) bool {
		o, ok := s.guard.(*output)
		return ok && o.covered.has(path)
	})
}

// InspectsIO reports whether the guards need to see the reads or writes of any file.
func (p *Pipeline) InspectsIO() bool { return p.inspectsIO }

// Review puts an act whose path is allowed to the guards that look further. It changes nothing.
func (p *Pipeline) Review(a *Event) (d policy.Decision, signals []Signal) {
	d = allow
	for _, s := range p.reviewing {
		switch next := p.ask(s, a); {
		case next.Allowed():
		case s.severity != "" && !next.Failed:
			signals = append(signals, Signal{next, s.severity})
		case next.Verdict == policy.Deny:
			return next, signals
		case d.Allowed():
			d = next
		default:
			d.Join(&next)
		}
	}
	return d, signals
}

func (p *Pipeline) ask(s *stage, a *Event) policy.Decision {
	if _, counts := s.guard.(counter); counts {
		p.memory.mu.Lock()
		defer p.memory.mu.Unlock()
	}
	return s.ask(a)
}

// ask gives one guard's word on an act. One that errs or panics denies.
func (s *stage) ask(a *Event) (d policy.Decision) {
	var err error
	defer func() {
		if failure := recover(); failure != nil {
			d = failed(s.name, failure)
		} else if err != nil {
			d = failed(s.name, err)
		}
		if d.Guard = s.name; d.Source == "" && !d.Allowed() {
			d.Source = s.source
		}
		d.IsAboutContent = !d.Allowed() && (s.name == "secret-leak" || s.name == "patch-integrity")
	}()
	if r, ok := s.guard.(reviewer); ok {
		d, err = r.review(a)
	} else if d = allow; a.Stage == Start {
		d = s.checkBothEnds(a)
	}
	return s.promote(d)
}

// checkBothEnds is for an advisory guard of paths, which Decide passes over.
func (s *stage) checkBothEnds(a *Event) policy.Decision {
	d := s.check(a.Check)
	if d.Allowed() && a.To != "" {
		return s.check(policy.Check{Path: a.To, Op: a.Op, Dir: a.Dir})
	}
	return d
}

func failed(guard string, why any) policy.Decision {
	return policy.Decision{Guard: guard, Failed: true, Reason: fmt.Sprintf("the guard %s failed: %v", guard, why)}
}

// Commit tells the guards that count of the acts of one operation, which Review has passed. Since
// other operations may have been counted meanwhile it asks those guards again, unless regardless is set.
func (p *Pipeline) Commit(regardless bool, acts ...*Event) policy.Decision {
	if len(p.counting) == 0 {
		return allow
	}
	p.memory.mu.Lock()
	defer p.memory.mu.Unlock()
	for _, s := range p.counting {
		for _, a := range acts {
			if d := s.ask(a); !regardless && d.Verdict == policy.Deny && s.severity == "" {
				return d
			}
		}
	}
	for _, s := range p.counting {
		for _, a := range acts {
			s.guard.(counter).count(a)
		}
	}
	return allow
}

// Mask blots out of data, which a read has just fetched, what must not be shown.
func (p *Pipeline) Mask(a *Event, data []byte) error {
	for _, s := range p.reviewing {
		if o, ok := s.guard.(*output); ok && s.severity == "" {
			return o.mask(a, data)
		}
	}
	return nil
}
