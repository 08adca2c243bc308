// Package egress is the HTTP and CONNECT proxy that is a command's only way out of its network.
//
// It holds no policy: each request is put to a [Passage] before its name is looked up, and again
// before each write outwards. It never looks inside a tunnel, so it knows where bytes go and not what they ask for.
// The client is hostile. It can use up the proxy's connections, which holds up nobody else.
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
	// maxClients leaves the mount its descriptors. Further clients wait in the kernel's queue.
	maxClients = 512
	maxHeader  = 64 << 10
	// headerTime is also how long a client is kept between requests.
	headerTime = 30 * time.Second
	// reachTime bounds a lookup, and then dialling.
	reachTime = 30 * time.Second
	// idleTime is long, as a model may think for many minutes before its first byte.
	idleTime = time.Hour
	// lingerTime takes its place once the client has finished. One that has gone looks the same as one that
	// has only stopped sending, and retries against a host that hangs would otherwise use up every place.
	lingerTime = time.Minute
)

// Passage judges one connection. An error is a refusal, as one printable line.
type Passage interface {
	// Open gives those of resolve's destinations that may be dialled.
	Open(to guard.Destination, resolve func() []guard.Destination) ([]guard.Destination, error)
	// Send is asked before each write.
	Send(to guard.Destination) error
}

// Proxy serves one listener.
type Proxy struct {
	begin  func(client net.Addr) Passage
	server *http.Server
	// life ends at Close, and every connection with it.
	life context.Context
	end  context.CancelFunc
	// handling is shared by the requests that are under way.
	handling sync.RWMutex
}

// Serve takes over listener, and calls begin for each request.
func Serve(listener net.Listener, begin func(client net.Addr) Passage) *Proxy {
	p := &Proxy{begin: begin}
	p.life, p.end = context.WithCancel(context.Background())
	p.server = &http.Server{
		Handler: http.HandlerFunc(p.handle), ErrorLog: silence(),
		MaxHeaderBytes: maxHeader, ReadHeaderTimeout: headerTime, IdleTimeout: headerTime,
		ConnContext: func(_ context.Context, c net.Conn) context.Context {
			return context.WithValue(p.life, clientKey{}, c.RemoteAddr())
		},
	}
	go p.server.Serve(&limited{listener, make(chan struct{}, maxClients), p.life.Done()}) //nolint:errcheck // it ends only at Close
	return p
}

type clientKey struct{}

// silence keeps the client's text, which net/http's complaints repeat, off the operator's terminal.
func silence() *log.Logger { return log.New(io.Discard, "", 0) }

// Close cuts every connection. Once it returns, no request is under way.
func (p *Proxy) Close() {
	p.end()
	_ = p.server.Close()
	p.handling.Lock()
	defer p.handling.Unlock()
}

func (p *Proxy) handle(w http.ResponseWriter, r *http.Request) {
	p.handling.RLock()
	defer p.handling.RUnlock()
	if p.life.Err() != nil {
		panic(http.ErrAbortHandler)
	}
	if r.Method == http.MethodConnect {
		p.tunnel(w, r)
	} else {
		p.forward(w, r)
	}
}

// failure is the proxy's own answer to a request.
type failure struct {
	status int
	line   string
}

func refusal(err error) *failure { return &failure{http.StatusForbidden, err.Error()} }

func failed(status int, format string, args ...any) *failure {
	return &failure{status, quote.Line("sandboxfs: " + fmt.Sprintf(format, args...))}
}
