package egress

import (
	"net"
	"sync/atomic"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/egress/duplex"
	"github.com/sandboxfs/sandboxfs/internal/egress/vault"
	"github.com/sandboxfs/sandboxfs/internal/guard"
)

// Conn is either side of a TCP connection.
type Conn = duplex.Conn

// Upstream is a connection to a host. Every byte that leaves the sandbox passes its Write.
type Upstream struct {
	Conn
	to         guard.Destination
	authorizer *authorizer
	route      Route
	// refused is set when the policy refuses a write, which also closes the connection.
	refused atomic.Pointer[failure]
	// writeClosed says that the client has sent its last byte.
	writeClosed atomic.Bool
}

func (u *Upstream) Write(data []byte) (int, error) {
	if err := u.authorizer.send(u.to); err != nil {
		u.refused.Store(refusal(err))
		_ = u.Close()
		return 0, err
	}
	u.extendDeadline()
	return u.Conn.Write(data)
}

// CloseWrite tells the host that the client has finished.
func (u *Upstream) CloseWrite() error {
	u.writeClosed.Store(true)
	u.extendDeadline()
	return u.Conn.CloseWrite()
}

func (u *Upstream) Read(data []byte) (int, error) {
	u.extendDeadline()
	return u.Conn.Read(data)
}

// extendDeadline restarts the timeout for both reads and writes, so traffic in either direction keeps the connection open.
func (u *Upstream) extendDeadline() {
	_ = u.SetDeadline(time.Now().Add(idleTimeout))
	// Check after setting the long deadline, so that a read which races with CloseWrite cannot leave it in place.
	if u.writeClosed.Load() {
		_ = u.SetDeadline(time.Now().Add(lingerTimeout))
	}
}

func (u *Upstream) isLoopback() bool {
	return u.route.via == nil && (u.to.Addr.IsLoopback() || u.to.Addr.IsUnspecified())
}

func (u *Upstream) peer() vault.Peer {
	return vault.Peer{Names: u.route.Candidates, IsLoopback: u.isLoopback()}
}

// datagrams is a UDP socket that is connected to a host.
type datagrams struct {
	net.Conn
	to         guard.Destination
	authorizer *authorizer
}

func (d *datagrams) Write(data []byte) (int, error) {
	if err := d.authorizer.send(d.to); err != nil {
		return 0, err
	}
	return d.Conn.Write(data)
}
