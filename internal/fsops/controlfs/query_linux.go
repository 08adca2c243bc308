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
	// maxOpenQueries bounds the open handles of the query file.
	maxOpenQueries = 64
	// maxRunning bounds the requests of each class that are being answered at once, and so the processors that the sandbox can occupy.
	maxRunning = 2
	// maxBuffered bounds the total size of the requests that have been written and not yet answered.
	maxBuffered = 4 * query.MaxEvent
)

// queryLimits bounds what all the handles of the query file use together. Each channel is a semaphore.
type queryLimits struct {
	open chan struct{}
	// Tool calls have their own semaphore, so that a hook never waits behind searches.
	runningCalls    chan struct{}
	runningSearches chan struct{}
	bufferedBytes   atomic.Int64
}

func newQueryLimits() *queryLimits {
	return &queryLimits{
		open:            make(chan struct{}, maxOpenQueries),
		runningCalls:    make(chan struct{}, maxRunning),
		runningSearches: make(chan struct{}, maxRunning),
	}
}

// queryHandle is one open handle of the query file. The client writes one request, and its first read produces the reply.
// Offsets are ignored, so a shell can use one descriptor for both.
type queryHandle struct {
	file
	backend *Backend

	// mu guards the fields below. Read holds it until the reply is ready, which delays only other uses of the same handle.
	mu      sync.Mutex
	opener  vfs.Caller
	request []byte
	// rejection is the reply to a request that was too large to buffer, and writeErrno is what further writes fail with.
	rejection  error
	writeErrno syscall.Errno
	// reply is nil until the first read.
	reply *bytes.Buffer
}

func (b *Backend) openQuery(c vfs.Caller, attr vfs.Attr) (vfs.File, error) {
	select {
	case b.limits.open <- struct{}{}:
		return &queryHandle{file: file{attr: attr}, backend: b, opener: c}, nil
	default:
		return nil, syscall.EBUSY
	}
}

func (h *queryHandle) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.dropRequest()
	<-h.backend.limits.open
}

// dropRequest frees the buffered request. The caller holds h.mu.
func (h *queryHandle) dropRequest() {
	h.backend.limits.bufferedBytes.Add(-int64(len(h.request)))
	h.request = nil
}

// WriteAt appends data to the request.
func (h *queryHandle) WriteAt(_ vfs.Caller, data []byte, _ int64) (int, error) {
	// The kernel holds the inode's lock during a write, so a write must not wait for a read that is being answered.
	if !h.mu.TryLock() {
		return 0, syscall.EBUSY
	}
	defer h.mu.Unlock()
	if h.reply != nil {
		return 0, syscall.EPIPE
	}
	if h.rejection != nil {
		return 0, h.writeErrno
	}
	h.request = append(h.request, data...)
	buffered := h.backend.limits.bufferedBytes.Add(int64(len(data)))
	switch {
	case len(h.request) <= query.MaxRequest:
		return len(data), nil
	case !query.IsCall(h.request):
		return 0, h.reject(syscall.EFBIG, fmt.Errorf("the request is larger than %d KiB; ask in parts", query.MaxRequest>>10))
	case len(h.request) > query.MaxRequest+query.MaxEvent:
		return 0, h.reject(syscall.EFBIG, query.ErrLargeEvent)
	case buffered > maxBuffered:
		return 0, h.reject(syscall.EBUSY, errors.New("too many large calls are waiting; try again"))
	}
	return len(data), nil
}

// reject drops the request, makes reason its reply, and returns errno. The caller holds h.mu.
func (h *queryHandle) reject(errno syscall.Errno, reason error) error {
	h.dropRequest()
	h.rejection = reason
	h.writeErrno = errno
	return errno
}

// Read returns the next part of the reply.
func (h *queryHandle) Read(c vfs.Caller, buf []byte, _ int64) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.reply == nil {
		// The request is answered with the opener's identity, but as part of this FUSE request.
		h.opener.Request = c.Request
		reply, err := h.answer()
		h.dropRequest()
		if err != nil {
			reply = query.Reply{Error: quote.Text(err.Error())}
		}
		h.reply = new(bytes.Buffer)
		encoder := json.NewEncoder(h.reply)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(reply); err != nil {
			return 0, err
		}
	}
	return copy(buf, h.reply.Next(len(buf))), nil
}

// answer parses and answers the buffered request. The caller holds h.mu.
func (h *queryHandle) answer() (query.Reply, error) {
	if h.rejection != nil {
		return query.Reply{}, h.rejection
	}
	r, err := query.Parse(h.request)
	if err != nil {
		return query.Reply{}, err
	}
	b := h.backend
	switch r.Op {
	case query.CallOp:
		return b.answerCall(h.opener, r)
	case query.CheckpointOp:
		return b.answerCheckpoint(r)
	case query.WhyOp:
		reply, err := b.answerFromView(h.opener, r)
		reply.Confinement = b.Confinement
		return reply, err
	default:
		b.limits.runningSearches <- struct{}{}
		defer func() { <-b.limits.runningSearches }()
		return b.answerFromView(h.opener, r)
	}
}

func (b *Backend) answerFromView(c vfs.Caller, r query.Request) (query.Reply, error) {
	// If the request does not say where the root is, use a path that no absolute symlink can lead into.
	root := path.Join("/", cmp.Or(string(r.Root), vfs.UnmatchedName))
	return query.Answer(b.viewFor(c, root), b.Enforcer(), r)
}

// answerCall decides a harness's tool call, and has the enforcer record it. A panic while deciding becomes the reply's error.
func (b *Backend) answerCall(c vfs.Caller, r query.Request) (_ query.Reply, err error) {
	b.limits.runningCalls <- struct{}{}
	defer func() { <-b.limits.runningCalls }()
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("the session failed to judge it: %v", failure)
		}
	}()
	return query.AnswerCall(r, func(call *inspect.Call) (audit.Record, error) {
		view := b.viewFor(c, path.Clean(string(r.Root)))
		return b.Enforcer().AuthorizeCall(c, func(a *authz.Authorizer) audit.Record {
			view.Authorizer = a
			return view.DecideCall(call)
		})
	})
}

func (b *Backend) answerCheckpoint(r query.Request) (query.Reply, error) {
	wanted := timeline.Checkpoint{Name: string(r.Name), By: timeline.BySandbox}
	isAutomatic := r.Prompt != nil
	if isAutomatic {
		wanted.By = timeline.ByPrompt
		wanted.Prompt = *r.Prompt
	}
	made, err := b.Enforcer().Checkpoint(wanted)
	if isAutomatic && errors.Is(err, enforce.ErrNoHistory) {
		return query.Reply{}, nil // the hook asks before every prompt, so this is no error when history is off
	}
	return query.Reply{Checkpoint: made}, err
}
