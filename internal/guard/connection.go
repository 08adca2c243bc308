package guard

import "github.com/sandboxfs/sandboxfs/policy"

// connectionJudge is a guard that has a word on connections. Giving it has no side effects.
type connectionJudge interface {
	judgeConnection(Destination) policy.Decision
}

// Connect puts a destination to the guards. It is asked before a name is looked up, again for
// each of its addresses, and again before each send, so its answer is never cached.
func (p *Pipeline) Connect(to Destination) (d policy.Decision, signals []Signal) {
	d = allow
	for i := range p.stages {
		s := &p.stages[i]
		judge, ok := s.guard.(connectionJudge)
		if !ok {
			continue
		}
		switch next := p.askOfConnection(s, judge, to); {
		case next.Allowed() && next.Rule != "":
			d = next
		case next.Allowed():
		case s.severity != "" && !next.Failed:
			signals = append(signals, Signal{next, s.severity})
		default:
			return next, signals
		}
	}
	return d, signals
}

func (p *Pipeline) askOfConnection(s *stage, judge connectionJudge, to Destination) (d policy.Decision) {
	if _, counts := s.guard.(counter); counts {
		p.memory.mu.Lock()
		defer p.memory.mu.Unlock()
	}
	defer func() {
		if failure := recover(); failure != nil {
			d = failed(s.name, failure)
		}
		if d.Guard = s.name; d.Source == "" {
			d.Source = s.source
		}
	}()
	return s.promote(judge.judgeConnection(to))
}

// NetworkGuards gives the file and line of egress-allowlist and of information-flow, or "" for one that is not named.
func (p *Pipeline) NetworkGuards() (egress, flow string) {
	for _, s := range p.stages {
		switch s.guard.(type) {
		case *egressAllowlist:
			egress = s.source
		case *informationFlow:
			flow = s.source
		}
	}
	return egress, flow
}
