package approval

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/clock"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

const (
	// MaxWait is the longest that an operation waits for its answer.
	MaxWait = time.Minute
	// maxRequests is how many requests can be open. None is evicted before
	// minRequestAge, which bounds the rate of new ones.
	maxRequests   = 32
	minRequestAge = time.Minute
	// maxWaiting is how many operations can wait at a time.
	maxWaiting = 32
	// refusalTTL is how long a refusal also answers repeats of the same question.
	refusalTTL = time.Minute
	idLength   = 6
)

// ErrUnknown is wrapped by Answer's error when no open request has the id.
var ErrUnknown = errors.New("it has been answered, or has lapsed; 'sandboxfs approve' lists the open ones")

// request is a question that has been put to a person. Queue.mu guards its fields.
type request struct {
	Question
	id    string
	asked time.Time
	// waits are the operations that wait for the answer. It is nil, not empty, if there are none.
	waits []*Wait
	// withdrawn says that the last waiting caller has gone. The request is then not listed, and cannot be answered.
	withdrawn bool
}

// refusal is a no to one request.
type refusal struct {
	Ruling
	*request
	expires time.Time
}

// Queue is one session's requests and answers. It is safe for concurrent use.
type Queue struct {
	timeout time.Duration
	record  func(*audit.Record) error
	clock   clock.Clock

	mu       sync.Mutex // guards the fields below, and the requests and grants
	policy   string
	open     []*request // oldest first
	grants   []*grant
	refusals []refusal
	moves    []Move            // approved ones that can be taken back, oldest first
	standing map[string]Ruling // "always" answers, by asker
	watchers []chan struct{}   // nil, not empty, if nobody watches
	closed   bool
}

// New returns a queue in which an operation waits at most timeout. record writes an event to the audit log.
func New(timeout time.Duration, record func(*audit.Record) error) *Queue {
	return NewWithClock(timeout, record, clock.System{})
}

// NewWithClock is New for a queue whose waits, approvals and refusals expire by c. A nil c is the machine's clock.
func NewWithClock(timeout time.Duration, record func(*audit.Record) error, c clock.Clock) *Queue {
	return &Queue{timeout: timeout, record: record, clock: clock.OrSystem(c), standing: map[string]Ruling{}}
}

// Use sets the policy in force. A change discards all requests and answers, and makes the waiting operations try again.
func (q *Queue) Use(policy string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if policy == q.policy {
		return
	}
	q.release(Outcome{Kind: Again})
	q.policy = policy
	q.open = nil
	q.grants = nil
	q.refusals = nil
	q.moves = nil
	q.standing = map[string]Ruling{}
	q.notifyWatchers()
}

// Close ends every wait, and allows no more.
func (q *Queue) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.release(Outcome{Kind: Unwatched})
}

// Settled returns the answer that a question already has, if any. The call may spend an approval.
func (q *Queue) Settled(question *Question) (Ruling, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	ruling, found := q.standingFor(question)
	if found {
		return ruling, true
	}
	now := q.clock.Now()
	q.grants = slices.DeleteFunc(q.grants, func(g *grant) bool { return now.After(g.expires) })
	// One save may have needed two approvals. Apply every grant for the same claim, so that none is left over for the next save.
	var first *grant
	for _, g := range q.grants {
		sameClaim := first == nil || g.Claims[0] == first.Claims[0]
		if sameClaim && g.apply(question, now) {
			first = cmp.Or(first, g)
		}
	}
	if first != nil {
		return first.Ruling, true
	}
	q.refusals = slices.DeleteFunc(q.refusals, func(r refusal) bool { return now.After(r.expires) })
	for _, r := range q.refusals {
		// While somebody watches, a refusal covers only retries by the same process. Another process asks again.
		if r.same(question) && (q.watchers == nil || r.Process == question.Process) {
			return r.Ruling, true
		}
	}
	return Ruling{}, false
}

// standingFor returns the "always" answer to a question. An approval needs a yes for
// every rule that asks, and a refusal needs a no for only one. The caller holds q.mu.
func (q *Queue) standingFor(question *Question) (ruling Ruling, found bool) {
	found = len(question.Askers) > 0
	for _, asker := range question.Askers {
		one, answered := q.standing[asker]
		if answered && !one.Yes {
			return one, true
		}
		ruling = one
		if !answered {
			found = false
		}
	}
	return ruling, found
}

func (r *request) same(q *Question) bool {
	return r.Content == q.Content && slices.Equal(r.Claims, q.Claims) && slices.Equal(r.Askers, q.Askers)
}

// Put opens a request for the question, or joins an equal one. It returns a Wait if wantWait is set,
// somebody is watching, and the queue has room. Otherwise it returns nil and the outcome.
func (q *Queue) Put(question Question, wantWait bool) (*Wait, Outcome) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := q.clock.Now()
	r := q.requestFor(question, now)
	if r == nil {
		return nil, Outcome{Kind: Full}
	}
	defer q.notifyWatchers()
	r.withdrawn = false
	if !wantWait || !q.acceptsWait() {
		return nil, Outcome{Kind: Unwatched, ID: r.id}
	}
	w := &Wait{queue: q, request: r, until: now.Add(q.timeout), done: make(chan Outcome, 1)}
	w.expired, w.timer = clock.After(q.clock, q.timeout)
	r.waits = append(r.waits, w)
	_ = q.logEvent(r, "waiting", "") // the operation's own record follows, and fails closed
	return w, Outcome{}
}

// IsWatched reports whether a person is there to answer.
func (q *Queue) IsWatched() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.acceptsWait()
}

// acceptsWait reports whether one more operation may wait. The caller holds q.mu.
func (q *Queue) acceptsWait() bool {
	waiting := 0
	for _, r := range q.open {
		waiting += len(r.waits)
	}
	return q.watchers != nil && !q.closed && waiting != maxWaiting
}

// requestFor returns the open request that covers the question, or opens one. It returns nil if the queue is full. The caller holds q.mu.
func (q *Queue) requestFor(question Question, now time.Time) *request {
	if i := slices.IndexFunc(q.open, func(r *request) bool { return r.same(&question) }); i >= 0 {
		// Update only a withdrawn request, because a person may be reading any other.
		r := q.open[i]
		if r.withdrawn {
			r.Question = question
		}
		return r
	}
	if len(q.open) == maxRequests {
		i := slices.IndexFunc(q.open, func(r *request) bool { return r.waits == nil && now.Sub(r.asked) >= minRequestAge })
		if i < 0 {
			return nil
		}
		q.open = slices.Delete(q.open, i, i+1)
	}
	// The id is random, so that an answer meant for another session or an earlier request approves nothing.
	r := &request{Question: question, id: strings.ToLower(rand.Text()[:idLength]), asked: now}
	q.open = append(q.open, r)
	return r
}

func (r *request) auditRecord() audit.Record {
	record := r.Record
	record.Request = r.id
	record.Time = r.asked
	return record
}

func (q *Queue) logEvent(r *request, event, by string) error {
	record := r.auditRecord()
	record.Event = event
	record.By = quote.Text(by)
	return q.record(&record)
}

// Answer settles an open request, and returns its description. An answer that cannot be written to the audit log has no effect.
func (q *Queue) Answer(id string, a Answer) (audit.Record, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.IndexFunc(q.open, func(r *request) bool { return strings.EqualFold(r.id, id) && !r.withdrawn })
	if i < 0 {
		return audit.Record{}, fmt.Errorf("no open request %.40s: %w", quote.Single(id), ErrUnknown)
	}
	r := q.open[i]
	now := q.clock.Now()
	if err := q.logEvent(r, a.Event(), a.By); err != nil {
		return audit.Record{}, err
	}
	q.storeAnswer(r, a, now)
	q.closeAnswered(r, a)
	q.notifyWatchers()
	return r.auditRecord(), nil
}

// storeAnswer keeps the answer to r for Settled to find. The caller holds q.mu.
func (q *Queue) storeAnswer(r *request, a Answer, now time.Time) {
	ruling := Ruling{ID: r.id, Answer: a}
	switch {
	case a.Always:
		for _, asker := range r.Askers {
			// Refusing a request from two rules must not cancel an earlier approval of one of them.
			if a.Yes || !q.standing[asker].Yes {
				q.standing[asker] = ruling
			}
		}
	case a.Yes:
		q.grants = append(q.grants, &grant{Ruling: ruling, request: r, expires: now.Add(grantTTL)})
	default:
		q.refusals = append(q.refusals, refusal{Ruling: ruling, request: r, expires: now.Add(refusalTTL)})
	}
}

// closeAnswered removes r, and any other request that now has an "always" answer, and ends their waits. The caller holds q.mu.
func (q *Queue) closeAnswered(r *request, a Answer) {
	outcome := Outcome{Kind: Again}
	if !a.Yes {
		outcome = Outcome{Kind: Refused, ID: r.id, By: a.By}
	}
	q.open = slices.DeleteFunc(q.open, func(other *request) bool {
		_, settled := q.standingFor(&other.Question)
		if other != r && !settled {
			return false
		}
		other.release(outcome)
		return true
	})
}
