// Package direct serves the programs in a sandbox that connect without a proxy, and hands their connections to the gateway.
//
//   - Packets for other machines arrive through a tun device, and gVisor's network stack turns them into connections.
//   - DNS queries are judged and passed on. Their answers tell which name an address stands for.
//   - A service on the host's loopback gets a listener on the sandbox's, when a program connects to its port.
//   - A server in the sandbox gets a listener on the host's loopback.
package direct

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/egress"
	"github.com/sandboxfs/sandboxfs/internal/jail"
)

// maxFlows bounds the connections, and so the server's file descriptors. A further one is refused.
const maxFlows = 2048

const acceptRetryDelay = 100 * time.Millisecond

// Network is one sandbox's network. It implements [jail.Watcher].
type Network struct {
	inside  *jail.Network
	gateway *egress.Gateway
	names   names
	// flows is a semaphore, with one token for each connection or query that is being served.
	flows chan struct{}
	// exchanges are the latest of UDP, oldest first.
	exchanges []net.Conn
	*loopback
	ports *Ports
}

// Serve serves a sandbox until the gateway is closed. tun is nil if there is none, and only the two loopbacks are then joined.
func Serve(inside *jail.Network, tun *os.File, gateway *egress.Gateway, ports *Ports) *Network {
	n := &Network{inside: inside, gateway: gateway, flows: make(chan struct{}, maxFlows), ports: ports}
	n.loopback = &loopback{network: n, listeners: map[netip.AddrPort]*insideListener{}}
	ports.start(n)
	if tun != nil {
		n.closeAtEnd(tun)
		n.listenForQueries()
		go n.readPackets(tun)
	}
	return n
}

func (n *Network) closeAtEnd(c interface{ Close() error }) (stop func() bool) {
	return context.AfterFunc(n.gateway.Context(), func() { _ = c.Close() })
}

// spawn runs serve in the background, unless too much is being served already.
func (n *Network) spawn(serve func()) bool {
	select {
	case n.flows <- struct{}{}:
	default:
		return false
	}
	go func() {
		defer func() { <-n.flows }()
		serve()
	}()
	return true
}

// accept serves and then closes each connection of a listener, until that is closed.
func (n *Network) accept(listener net.Listener, serve func(*net.TCPConn)) {
	stop := n.closeAtEnd(listener)
	defer stop()
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(acceptRetryDelay) // the server is out of file descriptors
			continue
		}
		isServed := n.spawn(func() {
			defer conn.Close() //nolint:errcheck // serve may have closed it
			stop := n.closeAtEnd(conn)
			defer stop()
			serve(conn.(*net.TCPConn))
		})
		if !isServed {
			_ = conn.Close()
		}
	}
}
