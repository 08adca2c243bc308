package gate

import (
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// throughHandles are the operations that do not wait for an answer: the kernel may hold a page's lock, or have no caller to make wait.
var throughHandles = []string{"write", "fallocate", "copy_file_range"}

// held is an operation that has been given vfs.ErrAsked.
type held struct {
	*approval.Wait
	req    request
	ruling ruling
}

// answered replaces an ask by the answer that a person has given to it, if one has.
func (g *Gate) answered(req *request, r ruling) ruling {
	if r.Verdict != policy.Ask || g.options.AuditOnly {
		return r
	}
	question, _ := g.questionOf(*req, r)
	answer, found := g.options.Approvals.Settled(&question)
	if !found {
		return r
	} else if !answer.Yes {
		return r.unapproved(approval.Outcome{Kind: approval.Refused, ID: answer.ID, By: answer.By})
	}
	if req.approved != nil {
		*req.approved = r.Askers()
	}
	r.add(findingOf(&r.Decision))
	r.Verdict, r.Reason, r.Alternative, r.request, r.by = policy.Allow, "", "", answer.ID, answer.By
	return r
}

// ask puts an operation to a person. It holds nothing up: for one that is to wait it gives vfs.ErrAsked.
func (g *Gate) ask(req request, r ruling) error {
	question, r := g.questionOf(req, r)
	if question.Temporary != "" {
		req.from, req.to = "", ""
	}
	wait, outcome := g.options.Approvals.Put(question, !slices.Contains(throughHandles, req.op))
	if wait == nil {
		return g.refuse(req, r.unapproved(outcome))
	}
	g.held.Store(req.caller.Request, &held{wait, req, r})
	return vfs.ErrAsked
}

// Await waits for the answer about an operation that got vfs.ErrAsked, or until gone is closed.
// If it gives nil, the operation is to be tried again.
func (g *Gate) Await(c vfs.Caller, gone <-chan struct{}) error {
	value, _ := g.held.LoadAndDelete(c.Request)
	h, ok := value.(*held)
	if !ok && g.copies != nil {
		return g.copies.Await(c, gone)
	} else if !ok {
		return syscall.EACCES
	}
	if len(h.req.moves) > 0 {
		// A person's time to think does not count against a temporary's.
		defer g.scratch.renewer(h.req.moves[0].file.FileID, h.req.moves[0].from)()
	}
	switch outcome := h.End(gone); outcome.Kind {
	case approval.Again:
		return nil
	case approval.Withdrawn:
		return syscall.EINTR
	default:
		return g.refuse(h.req, h.ruling.unapproved(outcome))
	}
}

// unapproved words the refusal of an ask.
func (r ruling) unapproved(o approval.Outcome) ruling {
	next := "ask the user to run `sandboxfs approve " + o.ID + "` outside the sandbox, then try again"
	switch r.request, r.by, r.final = o.ID, o.By, true; o.Kind {
	case approval.Refused:
		r.Verdict, r.Reason = policy.Deny, r.Reason+", and a person has said no"
		return r
	case approval.TimedOut:
		r.Reason += ", and nobody answered in time"
	case approval.Full:
		r.Reason += ", and too many requests have no answer yet"
		next = "ask the user to answer them in `sandboxfs watch`, then try again; it may take a minute until there is room"
	}
	if r.Alternative != "" {
		next += "; or " + r.Alternative
	}
	r.Alternative = next
	return r
}

// tooLateToAsk words an ask that comes up on an open file.
func (r ruling) tooLateToAsk() ruling {
	if r.Verdict == policy.Ask {
		r.Reason, r.Alternative = r.Reason+", which can be asked for only as a file is opened", "open it again"
	}
	return r
}
