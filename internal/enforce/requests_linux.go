package enforce

import (
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/enforce/notify"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// The kernel reports a close after the program has moved on. So a rename that only an open handle
// stands in the way of is tried again, after pauses that double from the first up to the longest.
const (
	firstPause   = 100 * time.Microsecond
	longestPause = 100 * time.Millisecond
)

// noRequest is the request number of work that the kernel has not asked for. Such work must hold no lock.
const noRequest = 0

// request is the work for one of the kernel's requests that must wait until no lock is held.
type request struct {
	// await is what Await is to do.
	await func(gone <-chan struct{}) error
	// pause is how long the request has last waited for a close.
	pause time.Duration
	// isRefused and notices are for Finish.
	isRefused bool
	notices   []notice
}

// notice is a line for a process's standard error.
type notice struct {
	process notify.Process
	line    string
}

// requestTable has the requests of one mount that have such work, by the kernel's number.
type requestTable struct {
	// size lets nearly every request finish without taking mu.
	size atomic.Int32
	mu   sync.Mutex // guards byID and its values
	byID map[uint64]*request
}

func (t *requestTable) update(id uint64, change func(*request)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID == nil {
		t.byID = map[uint64]*request{}
	}
	if t.byID[id] == nil {
		t.byID[id] = &request{}
		t.size.Add(1)
	}
	change(t.byID[id])
}

func (t *requestTable) remove(id uint64) *request {
	if t.size.Load() == 0 {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.byID[id]
	if r != nil {
		delete(t.byID, id)
		t.size.Add(-1)
	}
	return r
}

// pauseForClose has Await give the kernel time to report a close. It returns false once the request has waited long enough.
func (t *requestTable) pauseForClose(id uint64) (willPause bool) {
	t.update(id, func(r *request) {
		pause := max(firstPause, 2*r.pause)
		if pause >= longestPause {
			return
		}
		willPause = true
		r.pause = pause
		r.await = func(<-chan struct{}) error {
			time.Sleep(pause)
			return nil
		}
	})
	return willPause
}

// afterUnlock has Finish slow a refused request down if the log is flooded, and deliver the notice, which may be nil.
func (e *Enforcer) afterUnlock(id uint64, n *notice) {
	e.requests.update(id, func(r *request) {
		r.isRefused = true
		if n != nil {
			r.notices = append(r.notices, *n)
		}
	})
	if id == noRequest {
		e.Finish(id)
	}
}

// Await waits on behalf of a request that got vfs.ErrRetry, or until gone is closed. If it gives nil, the request is to be tried again.
// The caller must hold no lock.
func (e *Enforcer) Await(c vfs.Caller, gone <-chan struct{}) error {
	var await func(<-chan struct{}) error
	e.requests.update(c.Request, func(r *request) {
		await = r.await
		r.await = nil
	})
	if await == nil {
		return syscall.EACCES
	}
	return await(gone)
}

// Finish must be called for every request, before the kernel gets its reply. The caller must hold no lock.
func (e *Enforcer) Finish(id uint64) {
	r := e.requests.remove(id)
	if r == nil || !r.isRefused {
		return
	}
	for _, n := range r.notices {
		e.notifier.Tell(n.process, n.line)
	}
	e.log.Pace()
}
