package notify

import (
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// writeTimeout is how long a worker waits for room to write.
	writeTimeout = 20 * time.Millisecond
	// workerTimeout is how long a handler waits for a worker. It is meant for a worker that is blocked on the refused process.
	// It is long, because on a busy machine a worker can be late, and a process that is answered first exits without its reason.
	// It is below quietPeriod, so that the same refusal is not waited for twice.
	workerTimeout = time.Second
	// maxWorkers is well above the number of processes refused at once, so that those
	// with a full pipe cannot take every worker.
	maxWorkers = 128
)

// Notifier tells a process why it was refused, on its standard error. It is safe for concurrent use.
type Notifier struct {
	workers chan struct{} // a semaphore, with one token for each running worker
	closed  atomic.Bool
	limiter rateLimiter
}

// NewNotifier returns a Notifier, which holds no goroutine or descriptor while idle.
func NewNotifier() *Notifier {
	return &Notifier{workers: make(chan struct{}, maxWorkers)}
}

// Tell writes line and a newline to p's standard error, if that is safe and p was not just told the same.
// It returns once the line is written or given up on, and within workerTimeout. Call it before answering the
// request, so that the line precedes the program's own complaint.
func (n *Notifier) Tell(p Process, line string) {
	if p.PID <= 0 || n.closed.Load() {
		return
	}
	line, ok := n.limiter.next(p, line, time.Now())
	if !ok {
		return
	}
	timeout := time.After(workerTimeout)
	select {
	case n.workers <- struct{}{}:
	case <-timeout:
		return
	}
	select {
	case <-n.startWorker(p.PID, line):
	case <-timeout:
	}
}

// startWorker delivers line in a goroutine, which releases the caller's token from n.workers and then closes done.
func (n *Notifier) startWorker(pid int, line string) (done chan struct{}) {
	done = make(chan struct{})
	// Open the pidfd while the process is still blocked in its request, so that a late worker cannot write to a process that reuses the pid.
	pidfd, err := unix.PidfdOpen(pid, 0)
	go func() {
		if err == nil {
			deliver(pid, pidfd, message(line))
			_ = unix.Close(pidfd)
		}
		<-n.workers
		close(done)
	}()
	return done
}

// Close stops further lines, and waits for those under way. A worker that the kernel
// is holding up ends on its own.
func (n *Notifier) Close() {
	if n.closed.Swap(true) {
		return
	}
	timeout := time.After(workerTimeout)
	for range maxWorkers {
		select {
		case n.workers <- struct{}{}:
		case <-timeout:
			return
		}
	}
}
