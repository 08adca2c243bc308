package egress

import (
	"sync/atomic"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/guard"
)

// upstream is a connection to a host. Every byte that leaves the sandbox passes its Write.
type upstream struct {
	halfCloser
	to         guard.Destination
	authorizer ConnAuthorizer
	// refused is set when the policy refuses a write, which also closes the connection.
	refused atomic.Pointer[failure]
	// writeFailed says that the last write to the host failed.
	writeFailed atomic.Bool
	// writeClosed says that the client has sent its last byte.
	writeClosed atomic.Bool
}

func (u *upstream) Write(data []byte) (int, error) {
	if err := u.authorizer.Send(u.to); err != nil {
		u.refused.Store(refusal(err))
		_ = u.Close()
		return 0, err
	}
	u.extendDeadline()
	n, err := u.halfCloser.Write(data)
	u.writeFailed.Store(err != nil)
	return n, err
}

func (u *upstream) CloseWrite() error {
	u.writeClosed.Store(true)
	u.extendDeadline()
	return u.halfCloser.CloseWrite()
}

func (u *upstream) Read(data []byte) (int, error) {
	u.extendDeadline()
	return u.halfCloser.Read(data)
}

// extendDeadline restarts the timeout for both reads and writes, so traffic in either direction keeps the connection open.
func (u *upstream) extendDeadline() {
	_ = u.SetDeadline(time.Now().Add(idleTimeout))
	// Check after setting the long deadline, so that a read which races with CloseWrite cannot leave it in place.
	if u.writeClosed.Load() {
		_ = u.SetDeadline(time.Now().Add(lingerTimeout))
	}
}
