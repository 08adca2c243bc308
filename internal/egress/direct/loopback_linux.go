package direct

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/egress"
	"github.com/sandboxfs/sandboxfs/internal/jail"
)

// listenerTTL is how long a listener outlasts the last connect to it. After that the sandbox can use the port for itself.
const listenerTTL = 2 * time.Second

// loopback carries connections from the sandbox's loopback to the host's.
type loopback struct {
	network *Network

	mu        sync.Mutex // guards listeners; take it before Ports.mu
	listeners map[netip.AddrPort]*insideListener
}

// insideListener stands in the sandbox for a server on the host's loopback.
type insideListener struct {
	*net.TCPListener
	// expires is when it is closed. It is zero for one that stays.
	expires time.Time
}

// hasBacklog reports whether a connection is waiting to be accepted.
func (l *insideListener) hasBacklog() (isWaiting bool) {
	raw, err := l.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) { // it fails only for a closed listener
		ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		isWaiting = ready != 0
	})
	return isWaiting
}

// HasBacklog reports whether a connection to the host's loopback is waiting to be accepted.
func (l *loopback) HasBacklog() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, listener := range l.listeners {
		if listener.hasBacklog() {
			return true
		}
	}
	return false
}

// Connecting listens inside at an address, if only the host has a server there and the policy lets the process reach it.
// Where nothing listens, it leaves the connection to fail as it would anywhere.
func (l *loopback) Connecting(ctx context.Context, pid uint32, to netip.AddrPort) error {
	n := l.network
	if !l.renew(to) && (n.inside.IsTaken(to) || n.ports.Has(to.Port()) || !hostListensAt(to)) {
		return nil
	}
	if err := n.gateway.Check(ctx, func() uint32 { return pid }, n.names.candidates(to)...); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, found := l.listeners[to]; !found {
		l.listen(to, time.Now().Add(listenerTTL))
	}
	return nil
}

func hostListensAt(to netip.AddrPort) bool {
	return slices.ContainsFunc(jail.HostListeners(), func(at netip.AddrPort) bool {
		isWildcard := at.Addr() == netip.IPv6Unspecified() || at.Addr().IsUnspecified() && to.Addr().Is4()
		return at == to || at.Port() == to.Port() && isWildcard
	})
}

// renew reports whether there is a listener at an address, and keeps it for longer.
func (l *loopback) renew(at netip.AddrPort) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	listener, found := l.listeners[at]
	if found {
		listener.expires = time.Now().Add(listenerTTL)
	}
	return found
}

// listen needs l.mu. If it fails, the connection is refused.
func (l *loopback) listen(at netip.AddrPort, expires time.Time) {
	n := l.network
	listener, err := n.inside.Listen(at)
	if err != nil {
		return
	}
	l.listeners[at] = &insideListener{TCPListener: listener.(*net.TCPListener), expires: expires}
	go n.accept(listener, func(client *net.TCPConn) {
		defer n.gateway.Expect(client)()
		host, err := n.gateway.Dial(egress.Route{Client: client.RemoteAddr(), Candidates: n.names.candidates(at)})
		if err != nil {
			_ = client.SetLinger(0) // a reset, and not an empty reply
			return
		}
		n.gateway.Relay(client, host)
	})
	if !expires.IsZero() {
		l.closeWhenExpired(at)
	}
}

// closeWhenExpired needs l.mu.
func (l *loopback) closeWhenExpired(at netip.AddrPort) {
	listener := l.listeners[at]
	left := time.Until(listener.expires)
	if left <= 0 {
		_ = listener.Close()
		delete(l.listeners, at)
		return
	}
	time.AfterFunc(left, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.closeWhenExpired(at)
	})
}

// Unwatched listens for good at the ports that the user's settings name, since no call of connect will be reported.
func (l *loopback) Unwatched() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, port := range l.network.ports.Reserved {
		l.listen(netip.AddrPortFrom(loopback4, port), time.Time{})
	}
}

// commandsListeners gives the addresses at which the command's own programs listen.
func (l *loopback) commandsListeners() []netip.AddrPort {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(l.network.inside.Listeners(), func(at netip.AddrPort) bool {
		_, isServers := l.listeners[at]
		return isServers || at == l.network.ports.Proxy || isNameServer(at)
	})
}
