package inside

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"sync"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/query"
	"github.com/sandboxfs/sandboxfs/internal/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

const (
	// maxOpenQueries and maxAnswering bound the memory and the processors that the sandbox can take up.
	maxOpenQueries = 64
	maxAnswering   = 2
)

type queries struct{ open, answering chan struct{} }

func newQueries() queries {
	return queries{make(chan struct{}, maxOpenQueries), make(chan struct{}, maxAnswering)}
}

// exchange is one open handle of the query file: a request is written, and the
// first read has it answered. Offsets mean nothing, so a shell can use one descriptor for both.
type exchange struct {
	file
	backend *Backend
	caller  vfs.Caller
	mu      sync.Mutex
	request []byte
	tooLong bool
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

func (e *exchange) Close() { <-e.backend.queries.open }

func (e *exchange) WriteAt(_ vfs.Caller, data []byte, _ int64) (int, error) {
	// The kernel holds the file's lock for a write, so it must not wait for an answer.
	if !e.mu.TryLock() {
		return 0, syscall.EBUSY
	}
	defer e.mu.Unlock()
	if e.reply != nil {
		return 0, syscall.EPIPE
	}
	if e.tooLong = e.tooLong || len(e.request)+len(data) > query.MaxRequest; e.tooLong {
		return 0, syscall.EFBIG
	}
	e.request = append(e.request, data...)
	return len(data), nil
}

func (e *exchange) Read(_ vfs.Caller, buf []byte, _ int64) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.reply == nil {
		reply, err := e.answer()
		if err != nil {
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
	if e.tooLong {
		return query.Reply{}, fmt.Errorf("the request is larger than %d KiB; ask in parts", query.MaxRequest>>10)
	}
	r, err := query.Parse(e.request)
	if err != nil {
		return query.Reply{}, err
	}
	b := e.backend
	if r.Op != "why" { // a hook must not queue behind searches
		b.queries.answering <- struct{}{}
		defer func() { <-b.queries.answering }()
	}
	// Without a root, every absolute symlink leads outside.
	return query.Answer(b.View(e.caller, path.Join("/", cmp.Or(string(r.Root), "\x00"))), b, r)
}
