package approval

import (
	"slices"
	"time"
)

// Kind is how a wait ends.
type Kind uint8

// The kinds.
const (
	// Unwatched and TimedOut leave the request open, for an answer that a later attempt can use.
	Unwatched Kind = iota
	TimedOut
	// Full means that no request could be opened.
	Full
	Refused
	// Again has the operation judged afresh: it has been approved, or the policy has changed.
	Again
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
}

// End waits for the answer, unless gone is closed first. It must be called, and only once.
func (w *Wait) End(gone <-chan struct{}) Outcome {
	timer := time.NewTimer(time.Until(w.until))
	defer timer.Stop()
	select {
	case outcome := <-w.done:
		return outcome
	case <-timer.C:
		return w.leave(TimedOut)
	case <-gone:
		return w.leave(Withdrawn)
	}
}

func (w *Wait) leave(kind Kind) Outcome {
	q, r := w.queue, w.request
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(w.done) > 0 {
		return <-w.done
	}
	if r.waits = slices.DeleteFunc(r.waits, func(other *Wait) bool { return other == w }); len(r.waits) == 0 {
		// It keeps its place for a while, or an agent could flash requests past a person without limit.
		if r.waits, r.withdrawn = nil, kind == Withdrawn; r.withdrawn {
			_ = q.note(r, "withdrawn", "") // nothing was done
		}
	}
	q.announce()
	return Outcome{Kind: kind, ID: r.id}
}

func (r *request) release(outcome Outcome) {
	if outcome.ID == "" {
		outcome.ID = r.id
	}
	for _, w := range r.waits {
		w.done <- outcome
	}
	r.waits = nil
}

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
		if requests = append(requests, Request{Record: r.described()}); r.waits != nil {
			requests[len(requests)-1].Until = r.waits[0].until
		}
	}
	return requests
}

// Watch makes operations wait for their answers, until detach is called. changed tells that Open may have.
func (q *Queue) Watch() (changed <-chan struct{}, detach func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	c := make(chan struct{}, 1)
	q.watchers = append(q.watchers, c)
	return c, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if q.watchers = slices.DeleteFunc(q.watchers, func(other chan struct{}) bool { return other == c }); len(q.watchers) == 0 {
			q.watchers = nil
			q.release(Outcome{Kind: Unwatched})
		}
	}
}

func (q *Queue) announce() {
	for _, c := range q.watchers {
		select {
		case c <- struct{}{}:
		default:
		}
	}
}
