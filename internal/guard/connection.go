package guard

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/policy"
)

// Connect asks the guards about a destination. It is called before a name is looked up, again for
// each of its addresses, and again before each send, so its answer is never cached.
func (p *Pipeline) Connect(to Destination) (policy.Decision, []Signal) {
	all := newAnswers()
	for i := range p.stages {
		s := &p.stages[i]
		if s.info.connectionJudge == nil {
			continue
		}
		next := p.askAboutConnection(s, to)
		if next.Allowed() && next.Rule != "" && all.decision.Allowed() {
			all.decision = next // the log names the rule that allows a connection
		}
		if all.add(s, next) {
			return all.decision, all.signals
		}
	}
	if to.IsPrivate() && !p.isVouchedFor(to) {
		all.addAsk(askAboutPrivate(to))
	}
	return all.decision, all.signals
}

// PrivateNetworkName is the guard that asks about the host's own services and its local network. Every policy has it.
const PrivateNetworkName = "private-network"

func askAboutPrivate(to Destination) policy.Decision {
	place := "on a private network"
	if to.Own || to.Addr.IsLoopback() || to.Addr.IsUnspecified() {
		place = "a service of the user's machine, outside the sandbox"
	}
	reason := to.String() + " is " + place
	if to.Name != "" && to.Name != "localhost" {
		reason = to.String() + " is at " + to.Addr.String() + ", which is " + place
	}
	return policy.Decision{Verdict: policy.Ask, Guard: PrivateNetworkName, Rule: "private addresses", Reason: reason + ", so it needs approval"}
}

// isVouchedFor reports whether the user has named a private destination, in their own settings or in a policy that they trust.
func (p *Pipeline) isVouchedFor(to Destination) bool {
	return p.state.OwnHosts.Has(to) || slices.ContainsFunc(p.stages, func(s stage) bool {
		return s.info.listsPrivate != nil && s.info.listsPrivate(to)
	})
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
