package egress

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/guard"
)

// Enforcer decides and records connections.
type Enforcer interface {
	DecideConnection(to guard.Destination) authz.Decision
	// RecordConnection returns nil only if the connection may go on, and its record is in the log.
	RecordConnection(pid uint32, to guard.Destination, d authz.Decision) error
}

// policyAuthorizer is the ConnAuthorizer that goes by a session's policy. It is not safe for concurrent use.
type policyAuthorizer struct {
	enforcer Enforcer
	// findClient is slow, so it is called only if a guard objects.
	findClient func() (pid uint32)
	// recorded is what the guards had against the connection when it was last recorded.
	recorded []audit.Finding
}

// NewConnAuthorizer holds one connection to the policy of e.
func NewConnAuthorizer(e Enforcer, findClient func() (pid uint32)) ConnAuthorizer {
	return &policyAuthorizer{enforcer: e, findClient: findClient}
}

// Open gives the addresses against which the guards have least. It calls resolve only for a
// host that may be reached, since a lookup takes the name outside.
func (a *policyAuthorizer) Open(to guard.Destination, resolve func() []guard.Destination) (addresses []guard.Destination, err error) {
	best := a.enforcer.DecideConnection(to)
	if !best.GoesAhead() {
		return nil, a.record(to, best)
	}
	for _, address := range resolve() {
		d := a.enforcer.DecideConnection(address)
		if addresses == nil || isBetter(&d, &best) {
			to = address
			best = d
			addresses = []guard.Destination{address}
		} else if !isBetter(&best, &d) {
			addresses = append(addresses, address)
		}
	}
	if err := a.record(to, best); err != nil {
		return nil, err
	}
	return addresses, nil
}

func isBetter(a, b *authz.Decision) bool {
	if a.Verdict != b.Verdict {
		return a.Verdict > b.Verdict
	}
	return len(a.Findings()) < len(b.Findings())
}

// Send decides the connection afresh, for bytes that have come from the client and are about to go out.
// Whatever they hold was read before now, so its label is known.
func (a *policyAuthorizer) Send(to guard.Destination) error {
	d := a.enforcer.DecideConnection(to)
	findings := d.Findings()
	if !d.GoesAhead() || findings != nil && !slices.Equal(findings, a.recorded) {
		return a.record(to, d)
	}
	return nil
}

func (a *policyAuthorizer) record(to guard.Destination, d authz.Decision) error {
	a.recorded = d.Findings()
	var pid uint32
	if a.recorded != nil {
		pid = a.findClient()
	}
	return a.enforcer.RecordConnection(pid, to, d)
}
