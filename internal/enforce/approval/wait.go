package approval

import (
	"slices"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/clock"
)

// Kind is how a wait ends.
type Kind uint8

// The ways in which a wait ends. Unwatched and TimedOut leave the request open, so a later attempt can use its answer.
const (
	// Unwatched means that the operation could not wait, usually because nobody is watching.
	Unwatched Kind = iota
	// TimedOut means that no answer came in time.
	TimedOut
	// Full means that no request could be opened.
	Full
	// Refused means that a person said no.
	Refused
	// Again means that the operation must be authorized again: it has been approved, or the policy has changed.
	Again
	// Withdrawn means that the caller stopped waiting.
	Withdrawn
)

// Outcome is the end of a wait.
type Outcome struct {
	Kind   Kind
	ID, By string
}

// Wait is one operation's place in the queue.
type Wait struct {
	queue   *Queue
	request *request
	until   time.Time
	done    chan Outcome
	// timer closes expired at until. It starts in Put, so that the time before End is called counts too.
	timer   clock.Timer
	expired <-chan struct{}
}

// End waits for the answer, unless gone is closed first. It must be called, and only once.
func (w *Wait) End(gone <-chan struct{}) Outcome {
	defer w.timer.Stop()
	select {
	case outcome := <-w.done:
		return outcome
	case <-w.expired:
		return w.leave(TimedOut)
	case <-gone:
		return w.leave(Withdrawn)
	}
}

// leave removes w from its request, and returns an outcome of this kind. An outcome that has just arrived takes precedence.
func (w *Wait) leave(kind Kind) Outcome {
	q := w.queue
	r := w.request
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(w.done) > 0 {
		return <-w.done
	}
	r.waits = slices.DeleteFunc(r.waits, func(other *Wait) bool { return other == w })
	if len(r.waits) == 0 {
		r.waits = nil
		// A withdrawn request still counts towards maxRequests. Otherwise an agent could show and withdraw requests without limit.
		r.withdrawn = kind == Withdrawn
		if r.withdrawn {
			_ = q.logEvent(r, "withdrawn", "") // no operation took place, so a lost record hides nothing
		}
	}
	q.notifyWatchers()
	return Outcome{Kind: kind, ID: r.id}
}

// release ends every wait for r with outcome. The caller holds Queue.mu.
func (r *request) release(outcome Outcome) {
	if outcome.ID == "" {
		outcome.ID = r.id
	}
	for _, w := range r.waits {
		w.done <- outcome
	}
	r.waits = nil
}

// release ends every wait in the queue with outcome. The caller holds q.mu.
func (q *Queue) release(outcome Outcome) {
	for _, r := range q.open {
		r.release(outcome)
	}
}

// Open lists the requests that have no answer, oldest first.
func (q *Queue) Open() (requests []Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, r := range q.open {
		if r.withdrawn {
			continue
		}
		listed := Request{Record: r.auditRecord(), Diff: r.Diff}
		if r.waits != nil {
			listed.Until = r.waits[0].until
		}
		requests = append(requests, listed)
	}
	return requests
}

// Watch makes operations wait for their answers, until detach is called. changed receives a value whenever Open's result may have changed.
func (q *Queue) Watch() (changed <-chan struct{}, detach func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	c := make(chan struct{}, 1)
	q.watchers = append(q.watchers, c)
	return c, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.watchers = slices.DeleteFunc(q.watchers, func(other chan struct{}) bool { return other == c })
		if len(q.watchers) == 0 {
			q.watchers = nil
			q.release(Outcome{Kind: Unwatched})
		}
	}
}

// notifyWatchers signals each watcher without blocking. The caller holds q.mu.
func (q *Queue) notifyWatchers() {
	for _, c := range q.watchers {
		select {
		case c <- struct{}{}:
		default:
		}
	}
}
