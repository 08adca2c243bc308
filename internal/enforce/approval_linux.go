package enforce

import (
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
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
		provisional := e.provisional.beginUse(op.Moves[0].File.FileID, op.Moves[0].From)
		defer e.endProvisionalUse(provisional)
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
