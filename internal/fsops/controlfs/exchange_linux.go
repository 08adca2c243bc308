package controlfs

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/enforce"
	"github.com/sandboxfs/sandboxfs/internal/history/timeline"
	"github.com/sandboxfs/sandboxfs/internal/inspect"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

const (
	// maxOpenQueries and maxAnswering bound the memory and the processors that the sandbox can take up.
	maxOpenQueries = 64
	maxAnswering   = 2
	// maxHeld bounds the requests that are written and not yet answered, all together.
	maxHeld = 4 * query.MaxEvent
)

// queries has calls take turns apart from the rest, since a hook must not queue behind searches.
type queries struct {
	open, answering, judging chan struct{}
	held                     *atomic.Int64
}

func newQueries() queries {
	return queries{make(chan struct{}, maxOpenQueries), make(chan struct{}, maxAnswering), make(chan struct{}, maxAnswering), new(atomic.Int64)}
}

// exchange is one open handle of the query file: a request is written, and the
// first read has it answered. Offsets mean nothing, so a shell can use one descriptor for both.
type exchange struct {
	file
	backend *Backend
	caller  vfs.Caller
	mu      sync.Mutex
	request []byte
	// refused is the reply to a request that was not taken whole, and errno what its writes get.
	refused error
	errno   syscall.Errno
	reply   *bytes.Buffer // nil until it is answered
}

func (b *Backend) newExchange(c vfs.Caller, f file) (vfs.File, error) {
	select {
	case b.queries.open <- struct{}{}:
		return &exchange{file: f, backend: b, caller: c}, nil
	default:
		return nil, syscall.EBUSY
	}
}

func (e *exchange) Close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.release()
	<-e.backend.queries.open
}

func (e *exchange) release() {
	e.backend.queries.held.Add(-int64(len(e.request)))
	e.request = nil
}

func (e *exchange) WriteAt(_ vfs.Caller, data []byte, _ int64) (int, error) {
	// The kernel holds the file's lock for a write, so it must not wait for an answer.
	if !e.mu.TryLock() {
		return 0, syscall.EBUSY
	}
	defer e.mu.Unlock()
	if e.reply != nil {
		return 0, syscall.EPIPE
	}
	if e.refused != nil {
		return 0, e.errno
	}
	e.request = append(e.request, data...)
	held := e.backend.queries.held.Add(int64(len(data)))
	switch size := len(e.request); {
	case size <= query.MaxRequest:
		return len(data), nil
	case !query.IsCall(e.request):
		e.refused, e.errno = fmt.Errorf("the request is larger than %d KiB; ask in parts", query.MaxRequest>>10), syscall.EFBIG
	case size > query.MaxRequest+query.MaxEvent:
		e.refused, e.errno = query.ErrLargeEvent, syscall.EFBIG
	case held > maxHeld:
		e.refused, e.errno = errors.New("too many large calls are waiting; try again"), syscall.EBUSY
	default:
		return len(data), nil
	}
	e.release()
	return 0, e.errno
}

func (e *exchange) Read(c vfs.Caller, buf []byte, _ int64) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.reply == nil {
		e.caller.Request = c.Request // the opener asks, but the answer is part of this request
		reply, err := e.answer()
		if e.release(); err != nil {
			reply = query.Reply{Error: quote.Text(err.Error())}
		}
		e.reply = new(bytes.Buffer)
		encoder := json.NewEncoder(e.reply)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(reply); err != nil {
			return 0, err
		}
	}
	return copy(buf, e.reply.Next(len(buf))), nil
}

func (e *exchange) answer() (query.Reply, error) {
	if e.refused != nil {
		return query.Reply{}, e.refused
	}
	r, err := query.Parse(e.request)
	if err != nil {
		return query.Reply{}, err
	}
	b := e.backend
	switch r.Op {
	case query.CallOp:
		return e.judge(r)
	case query.CheckpointOp:
		return b.checkpoint(r)
	case "why":
	default:
		b.queries.answering <- struct{}{}
		defer func() { <-b.queries.answering }()
	}
	// Without a root, every absolute symlink leads outside.
	reply, err := query.Answer(b.viewFor(e.caller, path.Join("/", cmp.Or(string(r.Root), vfs.UnmatchedName))), b.Enforcer(), r)
	if r.Op == "why" {
		reply.Confinement = b.Confinement
	}
	return reply, err
}

func (e *exchange) judge(r query.Request) (_ query.Reply, err error) {
	b := e.backend
	b.queries.judging <- struct{}{}
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("the session failed to judge it: %v", failure)
		}
		<-b.queries.judging
	}()
	return query.AnswerCall(r, func(call *inspect.Call) (audit.Record, error) {
		view := b.viewFor(e.caller, path.Clean(string(r.Root)))
		return b.Enforcer().AuthorizeCall(e.caller, func(a *authz.Authorizer) audit.Record {
			view.Authorizer = a
			return view.DecideCall(call)
		})
	})
}

func (b *Backend) checkpoint(r query.Request) (reply query.Reply, err error) {
	c := timeline.Checkpoint{Name: string(r.Name), By: timeline.BySandbox}
	if r.Prompt != nil {
		c.By = timeline.ByPrompt
		c.Prompt = *r.Prompt
	}
	reply.Checkpoint, err = b.Enforcer().Checkpoint(c)
	if r.Prompt != nil && errors.Is(err, enforce.ErrNoHistory) {
		return query.Reply{}, nil // nobody has asked for this one
	}
	return reply, err
}
