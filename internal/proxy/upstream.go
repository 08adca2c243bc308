package proxy

import (
	"sync/atomic"
	"time"

	"github.com/sandboxfs/sandboxfs/policy/guard"
)

// upstream is a connection to a host. Every byte that leaves the sandbox passes its Write.
type upstream struct {
	halfCloser
	to      guard.Destination
	passage Passage
	// refused is set once a write has been, and the connection is then closed.
	refused atomic.Pointer[failure]
}

func (u *upstream) Write(data []byte) (int, error) {
	if err := u.passage.Send(u.to); err != nil {
		u.refused.Store(refusal(err))
		_ = u.Close()
		return 0, err
	}
	u.keepAlive()
	return u.halfCloser.Write(data)
}

func (u *upstream) Read(data []byte) (int, error) {
	u.keepAlive()
	return u.halfCloser.Read(data)
}

// keepAlive also extends the wait in the other direction.
func (u *upstream) keepAlive() { _ = u.SetDeadline(time.Now().Add(idleTime)) }
