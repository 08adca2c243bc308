package egress

import (
	"cmp"
	"context"
	"net"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Enforcer decides and records connections.
type Enforcer interface {
	DecideConnection(to guard.Destination) authz.Decision
	// AskAboutConnection is DecideConnection, with any ask put to a person.
	AskAboutConnection(pid uint32, to guard.Destination, gone <-chan struct{}) authz.Decision
	// RecordConnection returns nil only if the connection may go on, and its record is in the log.
	RecordConnection(pid uint32, to guard.Destination, d authz.Decision) error
}

// authorizer holds one connection to the policy. It is not safe for concurrent use.
type authorizer struct {
	*Gateway
	findClient func() (pid uint32)
	// gone, if not nil, is closed when the client no longer waits for a person's answer.
	gone <-chan struct{}
	// recorded is what the guards had against the connection when it was last recorded.
	recorded []audit.Finding
}

// choose gives the candidates against which the guards have least, and their decision.
// If that is an ask, it is put to a person, and only the candidates that their answer covers are left.
func (a *authorizer) choose(candidates []guard.Destination) (chosen []guard.Destination, best authz.Decision) {
	a.isUsed.Store(true)
	for _, to := range candidates {
		d := a.options.Enforcer.DecideConnection(to)
		if chosen == nil || isBetter(&d, &best) {
			best = d
			chosen = []guard.Destination{to}
		} else if !isBetter(&best, &d) {
			chosen = append(chosen, to)
		}
	}
	if best.GoesAhead() || best.Verdict != policy.Ask {
		return chosen, best
	}
	a.recording.RLock()
	defer a.recording.RUnlock()
	if a.ctx.Err() != nil {
		return chosen, best
	}
	best = a.options.Enforcer.AskAboutConnection(a.findClient(), chosen[0], cmp.Or(a.gone, a.ctx.Done()))
	covered := []guard.Destination{chosen[0]}
	for _, to := range chosen[1:] {
		if d := a.options.Enforcer.DecideConnection(to); d.GoesAhead() {
			covered = append(covered, to)
		}
	}
	return covered, best
}

func isBetter(a, b *authz.Decision) bool {
	if a.Verdict != b.Verdict {
		return a.Verdict > b.Verdict
	}
	return len(a.Findings()) < len(b.Findings())
}

// check is for a step that comes before a connection. It records only a refusal.
func (a *authorizer) check(candidates ...guard.Destination) error {
	chosen, d := a.choose(candidates)
	if d.GoesAhead() {
		return nil
	}
	return a.record(chosen[0], d)
}

// open records a connection, and gives the candidates that may be dialled.
func (a *authorizer) open(candidates []guard.Destination) ([]guard.Destination, error) {
	chosen, d := a.choose(candidates)
	return chosen, a.record(chosen[0], d)
}

// send decides the connection afresh, for bytes that have come from the client and are about to go out.
// Whatever they hold was read before now, so its label is known.
func (a *authorizer) send(to guard.Destination) error {
	d := a.options.Enforcer.DecideConnection(to)
	findings := d.Findings()
	if !d.GoesAhead() || findings != nil && !slices.Equal(findings, a.recorded) {
		return a.record(to, d)
	}
	return nil
}

func (a *authorizer) record(to guard.Destination, d authz.Decision) error {
	a.recording.RLock()
	defer a.recording.RUnlock()
	if a.ctx.Err() != nil {
		return net.ErrClosed
	}
	a.recorded = d.Findings()
	var pid uint32
	if a.recorded != nil {
		pid = a.findClient()
	}
	return a.options.Enforcer.RecordConnection(pid, to, d)
}

// Decide gives the policy's decision on a destination. It asks nobody, and records nothing.
func (g *Gateway) Decide(to guard.Destination) authz.Decision {
	return g.options.Enforcer.DecideConnection(to)
}

// Check returns an error, and records it, if a process may reach none of the candidates. It waits for a person's answer until ctx ends.
func (g *Gateway) Check(ctx context.Context, findClient func() (pid uint32), candidates ...guard.Destination) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(g.ctx, cancel)
	defer stop()
	a := &authorizer{Gateway: g, findClient: findClient, gone: ctx.Done()}
	return a.check(candidates...)
}
