package enforce

import (
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// obtainApproval turns the ask d into an allow if a person has said yes to it. Otherwise it
// gives a refusal's error, or puts the question to a person and gives vfs.ErrRetry.
func (e *Enforcer) obtainApproval(c vfs.Caller, op *authz.Op, d authz.Decision, q *question) (authz.Decision, error) {
	answer, isAnswered := e.options.Approvals.Settled(&q.Question)
	if isAnswered && answer.Yes {
		d.AddFinding(authz.FindingOf(&d.Decision))
		d = d.WithoutAsk()
		d.RequestID = answer.ID
		d.AnsweredBy = answer.By
		return d, nil
	}
	if isAnswered {
		return d, e.refuse(c, op, unapproved(d, approval.Outcome{Kind: approval.Refused, ID: answer.ID, By: answer.By}))
	}
	wait, outcome := e.options.Approvals.Put(q.Question, op.Kind.CanWait())
	if wait == nil {
		return d, e.refuse(c, q.op, unapproved(q.decision, outcome))
	}
	e.requests.update(c.Request, func(r *request) {
		r.await = func(gone <-chan struct{}) error { return e.awaitAnswer(c, op, q, wait, gone) }
	})
	return d, vfs.ErrRetry
}

func (e *Enforcer) awaitAnswer(c vfs.Caller, op *authz.Op, q *question, wait *approval.Wait, gone <-chan struct{}) error {
	if len(op.Moves) > 0 {
		// Restart the temp file's timer after waiting for approval.
		if temp, found := e.tempFiles.Find(op.Moves[0].File.FileID, op.Moves[0].From); found {
			defer e.tempFiles.Renew(temp)
		}
	}
	outcome := wait.End(gone)
	switch outcome.Kind {
	case approval.Again:
		return nil
	case approval.Withdrawn:
		return syscall.EINTR
	default:
		return e.refuse(c, q.op, unapproved(q.decision, outcome))
	}
}

// unapproved words the refusal of an ask.
func unapproved(d authz.Decision, outcome approval.Outcome) authz.Decision {
	d.RequestID = outcome.ID
	d.AnsweredBy = outcome.By
	d.NoAlternative = true
	next := "ask the user to run `sandboxfs approve " + outcome.ID + "` outside the sandbox, then try again"
	switch outcome.Kind {
	case approval.Refused:
		d.Verdict = policy.Deny
		d.Reason += ", and a person has said no"
		return d
	case approval.TimedOut:
		d.Reason += ", and nobody answered in time"
	case approval.Full:
		d.Reason += ", and too many requests have no answer yet"
		next = "ask the user to answer them in `sandboxfs watch`, then try again; it may take a minute until there is room"
	}
	if d.Alternative != "" {
		next += "; or " + d.Alternative
	}
	d.Alternative = next
	return d
}

// tooLateToAsk words an ask that comes up on a file that is open already.
func tooLateToAsk(d authz.Decision) authz.Decision {
	if d.Verdict == policy.Ask {
		d.Reason += ", which can be asked for only as a file is opened"
		d.Alternative = "open it again"
	}
	return d
}
