package guard

import (
	"fmt"
	"slices"
	"sync"

	"github.com/sandboxfs/sandboxfs/policy"
)

var allow = policy.Decision{Verdict: policy.Allow}

// SessionState is what the guards know of a session. It outlasts a reload. Its zero value is ready.
type SessionState struct {
	// SessionID is set before the first check, if there is a session.
	SessionID string
	// OwnHosts are those that the user's own settings name. They are set before the first connection.
	OwnHosts Hosts

	// mu guards byGuard and the values that it points to.
	mu      sync.Mutex
	byGuard map[string]any
}

// stateOf returns the value stored under a guard's key, which it creates on first use.
func stateOf[T any](m *SessionState, guard string) *T {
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

// Reviews reports whether any guard reviews events.
func (p *Pipeline) Reviews() bool { return len(p.reviewing) > 0 }

// Needs says what the guards must see of the file at path.
func (p *Pipeline) Needs(path string) (all Needs) {
	for _, s := range p.reviewing {
		if s.info.reviewer != nil {
			all |= s.info.reviewer.needs(path)
		}
	}
	return all
}

// HasStricterContentGuards reports whether some guard would refuse content at path that it does not look at in other.
func (p *Pipeline) HasStricterContentGuards(path, other string) bool {
	for _, s := range p.reviewing {
		r := s.info.reviewer
		if r == nil || s.isAdvisory() {
			continue
		}
		onlyAtPath := r.needs(path) &^ r.needs(other)
		if onlyAtPath&Content != 0 {
			return true
		}
	}
	return false
}

// FiltersReads reports whether a guard may keep part of a file from a reader.
func (p *Pipeline) FiltersReads(path string) bool {
	return slices.ContainsFunc(p.reviewing, func(s *stage) bool {
		return s.info.readFilter != nil && s.info.readFilter.filters(path)
	})
}

// InspectsIO reports whether the guards need to see the reads or writes of any file.
func (p *Pipeline) InspectsIO() bool { return p.inspectsIO }

// Review asks the reviewers and the advisory guards about an event whose path is allowed. It changes nothing.
func (p *Pipeline) Review(a *Event) (policy.Decision, []Signal) {
	all := newAnswers()
	for _, s := range p.reviewing {
		if all.add(s, p.review(s, a)) {
			break
		}
	}
	return all.decision, all.signals
}

// review asks one guard about an event, under the session's lock if the guard counts.
func (p *Pipeline) review(s *stage, a *Event) policy.Decision {
	if s.info.counter != nil {
		p.state.mu.Lock()
		defer p.state.mu.Unlock()
	}
	return s.review(a)
}

// review returns the guard's decision on an event. An error or a panic denies.
// If the guard counts, the caller must hold SessionState.mu.
func (s *stage) review(a *Event) (d policy.Decision) {
	var err error
	defer func() {
		if failure := recover(); failure != nil {
			d = failed(s.name, failure)
		} else if err != nil {
			d = failed(s.name, err)
		}
		d.Guard = s.name
		if d.Source == "" && !d.Allowed() {
			d.Source = s.source
		}
		d.IsAboutContent = !d.Allowed() && s.info.judgesContent
	}()
	switch {
	case s.info.reviewer != nil:
		d, err = s.info.reviewer.review(a)
	case a.Stage == Start:
		d = s.checkBothEnds(a)
	default:
		d = allow
	}
	return s.promote(d)
}

// checkBothEnds checks an event's path and its new name. It serves advisory guards that decide by path, which Decide skips.
func (s *stage) checkBothEnds(a *Event) policy.Decision {
	d := s.guard.check(a.Check)
	if d.Allowed() && a.To != "" {
		return s.guard.check(policy.Check{Path: a.To, Op: a.Op, Dir: a.Dir})
	}
	return d
}

func failed(guard string, why any) policy.Decision {
	return policy.Decision{Guard: guard, Failed: true, Reason: fmt.Sprintf("the guard %s failed: %v", guard, why)}
}

// Commit counts the events of one operation that Review has allowed. Other operations may have been
// counted since, so it asks the counting guards again and returns their denial, unless regardless is set.
func (p *Pipeline) Commit(regardless bool, events ...*Event) policy.Decision {
	if len(p.counting) == 0 {
		return allow
	}
	p.state.mu.Lock()
	defer p.state.mu.Unlock()
	for _, s := range p.counting {
		for _, a := range events {
			d := s.review(a)
			if !regardless && d.Verdict == policy.Deny && !s.isAdvisory() {
				return d
			}
		}
	}
	for _, s := range p.counting {
		for _, a := range events {
			s.info.counter.count(a)
		}
	}
	return allow
}

// NoteSearch tells the guards that the sandbox learns something of a file's content through sandboxfs grep.
func (p *Pipeline) NoteSearch(path string) {
	for _, s := range p.counting {
		if s.info.noteSearch != nil {
			p.state.mu.Lock()
			s.info.noteSearch(path)
			p.state.mu.Unlock()
		}
	}
}

// Mask overwrites the bytes that must not be shown in data, which a read has just fetched.
func (p *Pipeline) Mask(a *Event, data []byte) error {
	for _, s := range p.reviewing {
		if s.info.readFilter == nil || s.isAdvisory() {
			continue
		}
		if err := s.info.readFilter.mask(a, data); err != nil {
			return err
		}
	}
	return nil
}
