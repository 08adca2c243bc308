// Package egress carries a sandbox's connections to the outside, and holds each to the policy.
//
// A [Gateway] judges a connection before its name is looked up, and again before each write to the host. Connections come to it
// through its HTTP proxy, or from package direct. It looks inside only those to a host that a secret is bound to: see package vault.
//
// The client is hostile. It can use up the gateway's connections, but that delays only the client itself.
package egress

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/egress/vault"
	"github.com/sandboxfs/sandboxfs/internal/guard"
)

const (
	// maxClients leaves file descriptors for the mount. It counts for each listener, where further clients wait in the backlog.
	maxClients = 512
	// connectTimeout bounds the DNS lookup, and separately the dialling.
	connectTimeout = 30 * time.Second
	// idleTimeout is long, because a model may think for many minutes before its first byte.
	idleTimeout = time.Hour
	// lingerTimeout replaces idleTimeout once the client has stopped sending. The gateway cannot tell a half-close
	// from a client that has gone, so retries against a host that hangs would otherwise use up its connections.
	lingerTimeout = time.Minute
)

// Options are what a Gateway needs.
type Options struct {
	Enforcer Enforcer
	Vault    *vault.Vault
	// FindClient gives the process behind a connection, or 0. It is slow, so it is called only if a guard objects.
	FindClient func(client net.Addr) (pid uint32)
	// HostsProxy gives the proxy through which the host reaches a URL, or nil.
	HostsProxy func(*url.URL) (*url.URL, error)
	// LeadsBack reports whether a port on the host's loopback is forwarded into the sandbox.
	LeadsBack func(port uint16) bool
}

// Gateway makes a sandbox's connections. It is safe for concurrent use.
type Gateway struct {
	options Options
	resolve func(context.Context, guard.Destination) ([]guard.Destination, error)
	own     ownAddresses
	// isUsed is set at the first connection, and relayed maps each client's Conn to its *Upstream, or to nil until that is dialled.
	isUsed  atomic.Bool
	relayed sync.Map
	// ctx is cancelled by Close, which ends every connection.
	ctx    context.Context
	cancel context.CancelFunc
	// recording is read-locked while a connection is judged. Close write-locks it, after which nothing more is logged.
	recording sync.RWMutex
}

// New returns a gateway, which the caller closes.
func New(options Options) *Gateway {
	g := &Gateway{options: options, resolve: resolve}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	return g
}

// Context ends when the gateway is closed.
func (g *Gateway) Context() context.Context { return g.ctx }

// Close closes every connection. Once it returns, nothing more is logged.
func (g *Gateway) Close() {
	g.cancel()
	g.recording.Lock()
	defer g.recording.Unlock()
}

// discardLogger keeps net/http's error messages, which repeat the client's text, off the operator's terminal.
func discardLogger() *log.Logger { return log.New(io.Discard, "", 0) }

// failure says why there is no connection, in one printable line and as the proxy's status code.
type failure struct {
	status int
	line   string
}

func (f *failure) Error() string { return f.line }

func refusal(err error) *failure { return &failure{http.StatusForbidden, err.Error()} }

func newFailure(status int, format string, args ...any) *failure {
	return &failure{status, quote.Line("sandboxfs: " + fmt.Sprintf(format, args...))}
}
