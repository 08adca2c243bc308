package egress

import (
	"sync/atomic"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/guard"
)

// upstream is a connection to a host. Every byte that leaves the sandbox passes its Write.
type upstream struct {
	halfCloser
	to      guard.Destination
	passage Passage
	// refused is set once a write has been, and the connection is then closed.
	refused atomic.Pointer[failure]
	// deaf is set once the host has stopped taking bytes, and finished once the client has sent its last.
	deaf, finished atomic.Bool
}

func (u *upstream) Write(data []byte) (int, error) {
	if err := u.passage.Send(u.to); err != nil {
		u.refused.Store(refusal(err))
		_ = u.Close()
		return 0, err
	}
	u.keepAlive()
	n, err := u.halfCloser.Write(data)
	u.deaf.Store(err != nil)
	return n, err
}

func (u *upstream) CloseWrite() error {
	u.finished.Store(true)
	u.keepAlive()
	return u.halfCloser.CloseWrite()
}

func (u *upstream) Read(data []byte) (int, error) {
	u.keepAlive()
	return u.halfCloser.Read(data)
}

// keepAlive also extends the wait in the other direction.
func (u *upstream) keepAlive() {
	_ = u.SetDeadline(time.Now().Add(idleTime))
	if u.finished.Load() { // looked at second, so that a read which races with CloseWrite cannot leave the long wait
		_ = u.SetDeadline(time.Now().Add(lingerTime))
	}
}
