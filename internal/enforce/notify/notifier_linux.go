package notify

import (
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// patience is how long a handler waits for a worker, and a worker for room to write.
	patience = 20 * time.Millisecond
	// maxWorkers is well above the number of processes refused at once, so that those
	// with a full pipe cannot take every worker.
	maxWorkers = 128
)

// Notifier writes refusals to the standard error of the refused. It is safe for concurrent use.
type Notifier struct {
	workers chan struct{} // a token for each that is running
	closed  atomic.Bool
	told    told
}

// NewNotifier returns a Notifier, which holds no goroutine or descriptor while idle.
func NewNotifier() *Notifier {
	return &Notifier{workers: make(chan struct{}, maxWorkers)}
}

// Tell writes line and a newline to p's standard error, if that is safe and p has not just heard it.
// It returns once the line is written or given up on, and within 20 ms. Call it before answering the
// request, so that the line precedes the program's own complaint.
func (n *Notifier) Tell(p Process, line string) {
	if p.PID <= 0 || n.closed.Load() {
		return
	}
	line, ok := n.told.next(p, line, time.Now())
	if !ok {
		return
	}
	timeout := time.After(patience)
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

// startWorker takes over the caller's token.
func (n *Notifier) startWorker(pid int, line string) (done chan struct{}) {
	done = make(chan struct{})
	// Opened while the process is still stuck in its request, so that a late worker cannot reach the pid's next owner.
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

// Close stops further lines, and waits briefly for those under way. A worker that the kernel
// is holding up ends on its own.
func (n *Notifier) Close() {
	if n.closed.Swap(true) {
		return
	}
	timeout := time.After(5 * patience)
	for range maxWorkers {
		select {
		case n.workers <- struct{}{}:
		case <-timeout:
			return
		}
	}
}
