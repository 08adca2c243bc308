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
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

const (
	// MaxWait is the longest that an operation waits for its answer.
	MaxWait = time.Minute
	// maxRequests are kept, each for at least minLife, which bounds the rate of new ones.
	// maxWaiting operations wait at a time.
	maxRequests = 32
	minLife     = time.Minute
	maxWaiting  = 32
	// noTime is how long a no is the answer to the same question.
	noTime   = time.Minute
	idLength = 6
)

// ErrUnknown ends the error for an id that no open request has.
var ErrUnknown = errors.New("it has been answered, or has lapsed; 'sandboxfs approve' lists the open ones")

// request is open until it has an answer.
type request struct {
	Question
	id    string
	asked time.Time
	// waits are the operations that wait for it. withdrawn says that the last one's caller has gone.
	waits     []*Wait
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
	patience time.Duration
	record   func(*audit.Record) error

	mu       sync.Mutex // guards all below, and the requests
	policy   string
	open     []*request // oldest first
	grants   []*grant
	refusals []refusal
	standing map[string]Ruling // by asker
	watchers []chan struct{}
	closed   bool
}

// New makes a queue in which an operation waits for this long. record puts an event in the log.
func New(patience time.Duration, record func(*audit.Record) error) *Queue {
	return &Queue{patience: patience, record: record, standing: map[string]Ruling{}}
}

// Use names the policy in force. What was asked or answered under another is void.
func (q *Queue) Use(policy string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if policy == q.policy {
		return
	}
	q.release(Outcome{Kind: Again})
	q.policy, q.open, q.grants, q.refusals, q.standing = policy, nil, nil, nil, map[string]Ruling{}
	q.announce()
}

// Close ends every wait, and allows no more.
func (q *Queue) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.release(Outcome{Kind: Unwatched})
}

// Settled gives the answer that a question already has. A yes may be used up by that.
func (q *Queue) Settled(question *Question) (Ruling, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	ruling, found := q.standingFor(question)
	if found {
		return ruling, true
	}
	now := time.Now()
	q.grants = slices.DeleteFunc(q.grants, func(g *grant) bool { return now.After(g.expires) })
	// One save may have taken two approvals, of which neither may be left over for the next.
	var first *grant
	for _, g := range q.grants {
		if (first == nil || g.Claims[0] == first.Claims[0]) && g.covers(question, now) {
			first = cmp.Or(first, g)
		}
	}
	if first != nil {
		return first.Ruling, true
	}
	q.refusals = slices.DeleteFunc(q.refusals, func(r refusal) bool { return now.After(r.expires) })
	for _, r := range q.refusals {
		// A person who is watching hears of a fresh attempt, but not of a program's own retries.
		if r.same(question) && (q.watchers == nil || r.Process == question.Process) {
			return r.Ruling, true
		}
	}
	return Ruling{}, false
}

// standingFor needs a yes for each rule that asks, but a no for only one.
func (q *Queue) standingFor(question *Question) (ruling Ruling, found bool) {
	found = true
	for _, asker := range question.Askers {
		one, answered := q.standing[asker]
		if answered && !one.Yes {
			return one, true
		}
		ruling, found = one, found && answered
	}
	return ruling, found
}

func (r *request) same(q *Question) bool {
	return r.Nameless == q.Nameless && slices.Equal(r.Claims, q.Claims) && slices.Equal(r.Askers, q.Askers)
}

// Put opens a request, or joins the same one. It gives a Wait if one is wanted and somebody watches, and otherwise how that ends.
func (q *Queue) Put(question Question, wanted bool) (*Wait, Outcome) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := time.Now()
	r := q.requestFor(question, now)
	if r == nil {
		return nil, Outcome{Kind: Full}
	}
	defer q.announce()
	waiting := 0
	for _, other := range q.open {
		waiting += len(other.waits)
	}
	if r.withdrawn = false; !wanted || q.watchers == nil || q.closed || waiting == maxWaiting {
		return nil, Outcome{Kind: Unwatched, ID: r.id}
	}
	w := &Wait{queue: q, request: r, until: now.Add(q.patience), done: make(chan Outcome, 1)}
	r.waits = append(r.waits, w)
	_ = q.note(r, "waiting", "") // the operation's own record follows, and fails closed
	return w, Outcome{}
}

func (q *Queue) requestFor(question Question, now time.Time) *request {
	if i := slices.IndexFunc(q.open, func(r *request) bool { return r.same(&question) }); i >= 0 {
		if r := q.open[i]; r.withdrawn { // what a person may be reading stays as it is
			r.Question = question
		}
		return q.open[i]
	}
	for _, r := range q.open {
		if question.Nameless && r.Process == question.Process && r.leadsHere(&question) {
			return r // a yes to it covers this as well, such as vim's probe after its swap file
		}
	}
	if len(q.open) == maxRequests {
		i := slices.IndexFunc(q.open, func(r *request) bool { return r.waits == nil && now.Sub(r.asked) >= minLife })
		if i < 0 {
			return nil
		}
		q.open = slices.Delete(q.open, i, i+1)
	}
	// An id is random, so that one which is meant for another session or another time approves nothing.
	r := &request{Question: question, id: strings.ToLower(rand.Text()[:idLength]), asked: now}
	q.open = append(q.open, r)
	return r
}

func (r *request) described() audit.Record {
	record := r.Record
	record.Request, record.Time = r.id, r.asked
	return record
}

func (q *Queue) note(r *request, event, by string) error {
	record := r.described()
	record.Event, record.By = event, quote.Text(by)
	return q.record(&record)
}

// Answer settles an open request, and describes it. Unless the answer can be put in the log, it does not count.
func (q *Queue) Answer(id string, a Answer) (audit.Record, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.IndexFunc(q.open, func(r *request) bool { return strings.EqualFold(r.id, id) && !r.withdrawn })
	if i < 0 {
		return audit.Record{}, fmt.Errorf("no open request %.40s: %w", quote.Single(id), ErrUnknown)
	}
	r, now := q.open[i], time.Now()
	if err := q.note(r, a.Event(), a.By); err != nil {
		return audit.Record{}, err
	}
	ruling := Ruling{r.id, a}
	switch {
	case a.Always:
		for _, asker := range r.Askers {
			if earlier := q.standing[asker]; a.Yes || !earlier.Yes { // a no to two rules leaves a yes to one of them
				q.standing[asker] = ruling
			}
		}
	case a.Yes:
		q.grants = append(q.grants, &grant{Ruling: ruling, request: r, expires: now.Add(grantTime)})
	default:
		q.refusals = append(q.refusals, refusal{ruling, r, now.Add(noTime)})
	}
	q.open = slices.DeleteFunc(q.open, func(other *request) bool {
		if _, settled := q.standingFor(&other.Question); other != r && !settled {
			return false
		} else if a.Yes {
			other.release(Outcome{Kind: Again})
		} else {
			other.release(Outcome{Kind: Refused, ID: r.id, By: a.By})
		}
		return true
	})
	q.announce()
	return r.described(), nil
}
