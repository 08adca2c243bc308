// Package egress is the HTTP and CONNECT proxy that is a command's only way out of its network.
//
// It holds no policy: a [ConnAuthorizer] authorizes each request before its name is looked up, and again
// before each write to the host. It never looks inside a tunnel, so it knows where bytes go and not what they ask for.
// The client is hostile. It can use up the proxy's connections, but that delays only the client itself.
package egress

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
)

const (
	// maxClients leaves file descriptors for the mount. Further clients wait in the listen backlog.
	maxClients = 512
	maxHeader  = 64 << 10
	// headerTimeout bounds the reading of a request's header, and a client's idle time between requests.
	headerTimeout = 30 * time.Second
	// connectTimeout bounds the DNS lookup, and separately the dialling.
	connectTimeout = 30 * time.Second
	// idleTimeout is long, because a model may think for many minutes before its first byte.
	idleTimeout = time.Hour
	// lingerTimeout replaces idleTimeout once the client has stopped sending. The proxy cannot tell a half-close
	// from a client that has gone, so retries against a host that hangs would otherwise use up maxClients.
	lingerTimeout = time.Minute
)

// ConnAuthorizer authorizes one connection. An error from it is a refusal, whose text is one printable line.
type ConnAuthorizer interface {
	// Open returns those of resolve's destinations that may be dialled.
	Open(to guard.Destination, resolve func() []guard.Destination) ([]guard.Destination, error)
	// Send is called before each write to the host.
	Send(to guard.Destination) error
}

// Proxy serves one listener.
type Proxy struct {
	begin  func(client net.Addr) ConnAuthorizer
	server *http.Server
	// ctx is cancelled by Close, which ends every connection.
	ctx    context.Context
	cancel context.CancelFunc
	// handling is read-locked by each request in progress. Close write-locks it to wait for them.
	handling sync.RWMutex
}

// Serve takes over listener, and calls begin for each request.
func Serve(listener net.Listener, begin func(client net.Addr) ConnAuthorizer) *Proxy {
	p := &Proxy{begin: begin}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.server = &http.Server{
		Handler:           http.HandlerFunc(p.handle),
		ErrorLog:          discardLogger(),
		MaxHeaderBytes:    maxHeader,
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       headerTimeout,
		ConnContext: func(_ context.Context, c net.Conn) context.Context {
			return context.WithValue(p.ctx, clientKey{}, c.RemoteAddr())
		},
	}
	limited := &limitListener{Listener: listener, slots: make(chan struct{}, maxClients), ended: p.ctx.Done()}
	go p.server.Serve(limited) //nolint:errcheck // it ends only at Close
	return p
}

type clientKey struct{}

// discardLogger keeps net/http's error messages, which repeat the client's text, off the operator's terminal.
func discardLogger() *log.Logger { return log.New(io.Discard, "", 0) }

// Close closes every connection. Once it returns, no request is in progress.
func (p *Proxy) Close() {
	p.cancel()
	_ = p.server.Close()
	p.handling.Lock()
	defer p.handling.Unlock()
}

func (p *Proxy) handle(w http.ResponseWriter, r *http.Request) {
	p.handling.RLock()
	defer p.handling.RUnlock()
	if p.ctx.Err() != nil {
		panic(http.ErrAbortHandler)
	}
	if r.Method == http.MethodConnect {
		p.tunnel(w, r)
	} else {
		p.forward(w, r)
	}
}

// failure is an error response that the proxy itself sends.
type failure struct {
	status int
	line   string
}

func refusal(err error) *failure { return &failure{http.StatusForbidden, err.Error()} }

func newFailure(status int, format string, args ...any) *failure {
	return &failure{status, quote.Line("sandboxfs: " + fmt.Sprintf(format, args...))}
}
