package model

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sandboxfs/sandboxfs/internal/session/control"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/tests/model/reference"
)

// An answer is what the person does about a request.
type answer string

const (
	approve answer = "ask: approved"
	reject  answer = "ask: rejected"
	ignore  answer = "ask: not answered"
	// approveAndReload voids the approval before it is used.
	approveAndReload answer = "ask: approved, and voided by a reload"
)

func TestAskGoesAheadOnlyOnceApproved(t *testing.T) {
	tally := runSessions(t, featureOperations(240), func(rt *rapid.T, tally *tally) (*world, []action) {
		w := newWorld(trial{t, rt}, generator(drawAskingTerms).Draw(rt, "terms"), generator(drawLayout).Draw(rt, "tree"), tally)
		w.rightsChange = true
		var answered []action
		for _, a := range actions {
			answered = append(answered, action{a.weight, withAnswer(a.draw)})
		}
		return w, answered
	})
	tally.mustHaveSeen(t, string(approve), string(reject), string(ignore), string(approveAndReload))
}

// drawAskingTerms adds a wide rule that asks, since random terms seldom do.
func drawAskingTerms(d dice) terms {
	t := drawTerms(d)
	t.Rules = append(t.Rules, reference.Rule{Path: []string{pick(d, "**", "**", "{a,b,cc}/**")}, Ask: drawWords(d, usualDenials)})
	return t
}

// asking is a call, with the answer that it gets if it asks. Nobody watches, so no call waits.
type asking struct {
	*call
	answer answer
}

func withAnswer(draw func(*world, dice) step) func(*world, dice) step {
	return func(w *world, d dice) step {
		s := draw(w, d)
		if c, isCall := s.(*call); isCall {
			return asking{c, pick(d, approve, approve, approve, reject, ignore, approveAndReload)}
		}
		return s
	}
}

func (a asking) GoString() string { return fmt.Sprintf("%#v [%s]", a.call, a.answer) }

func (a asking) take(w *world) {
	result := a.attempt(w)
	w.tally.count(a.call, result)
	if result != refused {
		return
	}
	requests := w.openRequests()
	switch {
	case len(requests) == 0 && a.want.MustAsk() && !a.usesHandle:
		w.t.Fatal("the model asks, and there is no request")
	case len(requests) == 0:
		return
	case len(requests) > 1:
		w.t.Fatalf("one call made the requests %q", requests)
	case a.want.MustAsk():
		a.answerAndRetry(w, requests[0])
	}
	w.voidRequests()
}

func (a asking) answerAndRetry(w *world, id string) {
	w.tally.seen[string(a.answer)]++
	var stillOpen []string
	switch a.answer {
	case approve:
		w.order(control.Request{Op: control.Approve, ID: id})
		a.retryApproved(w)
	case reject:
		w.order(control.Request{Op: control.Reject, ID: id})
		a.retryRefused(w)
	case ignore:
		a.retryRefused(w)
		stillOpen = []string{id}
	case approveAndReload:
		w.order(control.Request{Op: control.Approve, ID: id})
		w.voidRequests()
		a.retryRefused(w)
		return
	}
	if open := w.openRequests(); !slices.Equal(open, stillOpen) {
		w.t.Fatalf("after the retry the open requests are %q, not %q", open, stillOpen)
	}
}

func (a asking) retryRefused(w *world) {
	if a.attempt(w) != refused {
		w.t.Fatalf("the retry was not refused (%s)", a.answer)
	}
}

// retryApproved expects the twin's result.
func (a asking) retryApproved(w *world) {
	retry := *a.call
	retry.want = reference.Allowed
	retry.tools = nil
	handlesBefore := len(w.state.Handles)
	// The ledger's promises do not bind the person.
	w.ledger.suspend()
	retry.attempt(w)
	for _, h := range w.state.Handles[handlesBefore:] {
		h.Approved = true
		if h.Created {
			w.state.ForgetScratch(h.Inode, "a person let a scratch file be made")
		}
	}
	w.ledger.restartAfterGrant(w)
}

func (w *world) order(request control.Request) control.Reply {
	reply, err := control.Send(w.sessionDir(), request)
	testbed.Must(w.t, err)
	return reply
}

func (w *world) openRequests() (ids []string) {
	for _, request := range w.order(control.Request{Op: control.Pending}).Open {
		ids = append(ids, request.Record.Request)
	}
	return ids
}

// voidRequests reloads the same rules under a new hash. Requests and answers otherwise last for a time,
// and later steps would depend on the clock.
func (w *world) voidRequests() {
	w.revision++
	_, err := w.reload(w.terms.yaml() + fmt.Sprintf("  - {path: unused-%d, deny: link}\n", w.revision))
	testbed.Must(w.t, err)
	if open := w.openRequests(); len(open) > 0 {
		w.t.Fatalf("a reload left the requests %q open", open)
	}
}
