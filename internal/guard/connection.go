package guard

import "github.com/sandboxfs/sandboxfs/policy"

// Connect asks the guards about a destination. It is called before a name is looked up, again for
// each of its addresses, and again before each send, so its answer is never cached.
func (p *Pipeline) Connect(to Destination) (d policy.Decision, signals []Signal) {
	d = allow
	for i := range p.stages {
		s := &p.stages[i]
		if s.info.connectionJudge == nil {
			continue
		}
		next := p.askAboutConnection(s, to)
		switch {
		case next.Allowed() && next.Rule != "":
			d = next
		case next.Allowed():
			continue
		case s.isAdvisory() && !next.Failed:
			signals = append(signals, Signal{next, s.severity})
		default:
			return next, signals
		}
	}
	return d, signals
}

// askAboutConnection returns one guard's decision on a destination. A guard that panics denies.
func (p *Pipeline) askAboutConnection(s *stage, to Destination) (d policy.Decision) {
	if s.info.counter != nil {
		p.state.mu.Lock()
		defer p.state.mu.Unlock()
	}
	defer s.finishDecision(&d)
	return s.promote(s.info.connectionJudge.judgeConnection(to))
}

// NetworkGuards gives the file and line of egress-allowlist and of information-flow, or "" for one that is not named.
func (p *Pipeline) NetworkGuards() (egress, flow string) {
	for _, s := range p.stages {
		switch s.info.network {
		case listsHosts:
			egress = s.source
		case restrictsFlow:
			flow = s.source
		}
	}
	return egress, flow
}
