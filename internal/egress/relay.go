package egress

import (
	"context"
	"net"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/egress/duplex"
	"github.com/sandboxfs/sandboxfs/internal/egress/vault"
)

// Relay carries a client's connection to its end, and closes both sides.
func (g *Gateway) Relay(client Conn, host *Upstream) {
	closeBoth := func() {
		_ = client.Close()
		_ = host.Close()
	}
	defer closeBoth()
	stop := context.AfterFunc(g.ctx, func() {
		if !host.writeClosed.Load() {
			_ = host.SetLinger(0) // the host must not take half an upload for a whole one
		}
		closeBoth()
	})
	defer stop()
	g.relayed.Store(client, host)
	defer g.relayed.Delete(client)
	peer := host.peer()
	if !g.options.Vault.MayBeFor(peer) {
		duplex.Join(client, host, idleTimeout)
		return
	}
	g.options.Vault.Serve(g.ctx, vault.Connection{
		Client: client,
		Host:   host,
		Peer:   peer,
		Redial: func() (net.Conn, error) { return g.Dial(host.route) },
		Idle:   idleTimeout,
	})
}

// Expect makes Drain wait for a client whose host is still being dialled. Call the result when the client has been served.
func (g *Gateway) Expect(client Conn) (done func()) {
	g.relayed.Store(client, nil)
	return func() { g.relayed.Delete(client) }
}

// Drain waits until the hosts have been sent all that the sandbox wrote before it ended, and reports whether that happened in time.
// A program that exits counts on its kernel to finish an upload. hasBacklog reports whether a connection has yet to be accepted.
func (g *Gateway) Drain(limit time.Duration, hasBacklog func() bool) bool {
	const interval = 5 * time.Millisecond
	if !g.isUsed.Load() {
		return true
	}
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); {
		time.Sleep(interval) // even the first time, for a connection that is just being handed to the gateway
		isSending := hasBacklog()
		for _, value := range g.relayed.Range {
			host, isDialled := value.(*Upstream)
			isSending = isSending || !isDialled || !host.writeClosed.Load()
		}
		if !isSending {
			return true
		}
	}
	return false
}
