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
	g.relayed.Store(host, true)
	defer g.relayed.Delete(host)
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

// Drain waits until the hosts have been sent all that the sandbox wrote before it ended, and reports whether that happened in time.
// A program that exits counts on its kernel to finish an upload.
func (g *Gateway) Drain(limit time.Duration) bool {
	const interval = 5 * time.Millisecond
	if !g.isUsed.Load() {
		return true
	}
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); {
		time.Sleep(interval) // even the first time, for a connection that has yet to be accepted
		isSending := false
		for host := range g.relayed.Range {
			isSending = isSending || !host.(*Upstream).writeClosed.Load()
		}
		if !isSending {
			return true
		}
	}
	return false
}
