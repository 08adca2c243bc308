package enforce

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/policy"
)

// approvedHosts are the destinations that a person has said yes to. A yes lasts for the session, since a client connects many times.
type approvedHosts struct {
	mu    sync.Mutex // guards byKey; take it before the approval queue's lock
	byKey map[string]approval.Ruling
}

// claimOn names what a yes to a destination is for. For a private one that is the address, since a name could be given another.
func claimOn(to guard.Destination) string {
	switch {
	case !to.IsPrivate():
		return to.String()
	case to.Addr == netip.IPv6Loopback():
		return fmt.Sprint("127.0.0.1:", to.Port)
	}
	return netip.AddrPortFrom(to.Addr, to.Port).String()
}

func approvalKey(to guard.Destination, d *authz.Decision) string {
	return claimOn(to) + "\n" + strings.Join(d.Askers(), "\n")
}

func withApproval(d authz.Decision, yes approval.Ruling) authz.Decision {
	d = d.WithoutAsk()
	d.RequestID = yes.ID
	d.AnsweredBy = yes.By
	return d
}

// DecideConnection decides a connection out of the sandbox. It records nothing.
func (e *Enforcer) DecideConnection(to guard.Destination) authz.Decision {
	d := e.waiveAny(e.Authorizer().DecideConnection(to))
	if d.GoesAhead() || d.Verdict != policy.Ask {
		return d
	}
	e.hosts.mu.Lock()
	defer e.hosts.mu.Unlock()
	if yes, found := e.hosts.byKey[approvalKey(to, &d)]; found {
		return withApproval(d, yes)
	}
	return d
}

// AskAboutConnection decides a connection by the process pid, and puts an ask to a person. It waits for the answer until gone is closed.
func (e *Enforcer) AskAboutConnection(pid uint32, to guard.Destination, gone <-chan struct{}) authz.Decision {
	for {
		d := e.DecideConnection(to)
		if d.GoesAhead() || d.Verdict != policy.Ask {
			return d
		}
		q := approval.Question{Claims: []approval.Claim{{Path: claimOn(to), Group: authz.Connect.String()}}, Askers: d.Askers()}
		q.Record = e.connectionRecord(pid, to, &d)
		q.Process = q.Record.PID
		answer, isAnswered := e.settleConnection(approvalKey(to, &d), &q)
		if isAnswered && answer.Yes {
			return withApproval(d, answer)
		}
		if isAnswered {
			return unapproved(d, approval.Outcome{Kind: approval.Refused, ID: answer.ID, By: answer.By})
		}
		const wantWait = true
		wait, outcome := e.options.Approvals.Put(q, wantWait)
		if wait != nil {
			outcome = wait.End(gone)
		}
		if outcome.Kind != approval.Again {
			return unapproved(d, outcome)
		}
	}
}

// settleConnection gives the answer that a question has, and keeps a yes.
func (e *Enforcer) settleConnection(key string, q *approval.Question) (approval.Ruling, bool) {
	e.hosts.mu.Lock()
	defer e.hosts.mu.Unlock()
	if yes, found := e.hosts.byKey[key]; found {
		return yes, true
	}
	answer, isAnswered := e.options.Approvals.Settled(q)
	if isAnswered && answer.Yes {
		if e.hosts.byKey == nil {
			e.hosts.byKey = map[string]approval.Ruling{}
		}
		e.hosts.byKey[key] = answer
	}
	return answer, isAnswered
}

func (e *Enforcer) connectionRecord(pid uint32, to guard.Destination, d *authz.Decision) audit.Record {
	process := e.processes.Identify(pid)
	record := d.ConnectionRecord(to)
	record.PID = process.PID
	record.Command = quote.Text(process.Command)
	return record
}

// RecordConnection logs a decision on a connection by the process pid, which may be 0.
// It returns nil only if the connection may go on. The text of its error is the refusal's line.
func (e *Enforcer) RecordConnection(pid uint32, to guard.Destination, d authz.Decision) error {
	record := e.connectionRecord(pid, to, &d)
	err := e.log.Append(&record)
	if d.GoesAhead() {
		if err == nil {
			return nil
		}
		record.Reason = quote.Text(cannotRecord + err.Error())
		record.Alternative = ""
	}
	e.report(noRequest, e.processes.Identify(pid), &record)
	return errors.New(record.Line())
}
