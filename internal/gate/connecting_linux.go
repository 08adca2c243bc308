package gate

import (
	"errors"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Passage is one connection out of the sandbox. It is not safe for concurrent use.
// Its errors are refusals, and their text is the refusal's line.
type Passage struct {
	gate *Gate
	// client finds the process, which is slow, so it is asked only if a guard objects.
	client func() (pid uint32)
	// noted is what the guards had against it when it was last recorded.
	noted []audit.Finding
}

// Passage begins a connection.
func (g *Gate) Passage(client func() (pid uint32)) *Passage { return &Passage{gate: g, client: client} }

// clearance is the guards' word on one destination.
type clearance struct {
	to guard.Destination
	policy.Decision
	findings []audit.Finding
}

func (p *Passage) judge(to guard.Destination) clearance {
	d, signals := p.gate.judge().pipeline.Connect(to)
	c := clearance{to: to, Decision: d}
	for _, s := range signals {
		c.findings = append(c.findings, audit.Finding{Guard: quote.Text(s.Guard), Verdict: "signal", Severity: quote.Text(s.Severity), Details: quote.Text(s.Reason)})
	}
	if !d.Allowed() {
		c.findings = append(c.findings, findingOf(&d))
	}
	return c
}

func (p *Passage) stops(c clearance) bool { return !c.Allowed() && !p.gate.options.AuditOnly }

// Open records the connection, and gives those of its addresses that may be dialled.
// It calls resolve only for a host that may be reached, since a lookup takes the name outside.
func (p *Passage) Open(to guard.Destination, resolve func() []guard.Destination) (open []guard.Destination, err error) {
	best := p.judge(to)
	if p.stops(best) {
		return nil, p.record(best)
	}
	for i, address := range resolve() {
		switch c := p.judge(address); {
		case i == 0 || c.Verdict > best.Verdict || c.Verdict == best.Verdict && len(c.findings) < len(best.findings):
			best, open = c, []guard.Destination{address}
		case c.Verdict == best.Verdict && len(c.findings) == len(best.findings):
			open = append(open, address)
		}
	}
	if err := p.record(best); err != nil {
		return nil, err
	}
	return open, nil
}

// Send judges the connection afresh, for bytes that have come from the client and are about to go out.
// In that order, whatever they hold was read before now, and so its label is known.
func (p *Passage) Send(to guard.Destination) error {
	if c := p.judge(to); p.stops(c) || c.findings != nil && !slices.Equal(c.findings, p.noted) {
		return p.record(c)
	}
	return nil
}

// record returns nil only if the connection may go on, and its record is in the log.
func (p *Passage) record(c clearance) error {
	g := p.gate
	record := audit.Record{
		Verdict: c.Verdict.String(), Op: "connect", Host: quote.Text(c.to.String()), Rule: quote.Text(c.Rule), Source: quote.Text(c.Source),
		Reason: quote.Text(c.Reason), Alternative: quote.Text(c.Alternative), Failed: c.Failed, Evidence: audit.EvidenceOf(c.findings),
	}
	var pid uint32
	if p.noted = c.findings; c.findings != nil {
		pid = p.client()
	}
	process := g.processes.Identify(pid)
	record.PID, record.Command = process.PID, quote.Text(process.Command)
	if !c.Allowed() {
		if record.Guard = c.Guard; !p.stops(c) {
			record.Enforced = new(false)
		}
	}
	if err := g.log.Append(&record); !p.stops(c) && err == nil {
		return nil
	} else if !p.stops(c) {
		record.Reason, record.Alternative = quote.Text("it cannot be recorded, because the log cannot be written: "+err.Error()), ""
	}
	g.tell(process, &record)
	g.log.Pace()
	return errors.New(record.Line())
}
