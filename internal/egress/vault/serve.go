package vault

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/egress/duplex"
	"github.com/sandboxfs/sandboxfs/internal/guard"
)

const (
	maxHeader        = 256 << 10
	handshakeTimeout = 30 * time.Second
	// freshFor is how long a host is trusted to keep a connection open on which nothing was sent.
	freshFor = 3 * time.Second
)

// Connection is a client's connection, and the one that has been made for it to the host.
type Connection struct {
	Client, Host duplex.Conn
	Peer         Peer
	// Redial makes another connection like Host.
	Redial func() (net.Conn, error)
	// Idle is how long the client may stay silent.
	Idle time.Duration
}

// Serve carries a connection to its end. It swaps the stand-ins if it is HTTP for a bound host, and otherwise leaves the bytes alone.
func (v *Vault) Serve(ctx context.Context, c Connection) {
	client := peek(c.Client)
	host := peek(c.Host)
	c.Client = client
	c.Host = host
	var first []byte
	select {
	case <-client.ready:
		first = client.first
	case <-host.ready: // in HTTP and in TLS, the client speaks first
	}
	isPlainlyBound := func(to guard.Destination) bool { return v.plainlyBoundTo(c.Peer, to) != nil }
	switch {
	case len(first) > 0 && first[0] == tlsHandshake && v.authority != nil:
		var hello *tls.ClientHelloInfo
		hello, c.Client = readHello(client)
		if to, isBound := v.boundHostOf(hello, c.Peer); isBound {
			v.serveTLS(ctx, c, to)
			return
		}
	case requestLine().Match(first) && slices.ContainsFunc(c.Peer.Names, isPlainlyBound):
		transport := newTransport(c)
		defer transport.CloseIdleConnections()
		serveHTTP(ctx, c, nil, newRelay("http", c.Peer.Names[0], v.PlainTransport(c.Peer, transport)))
		return
	}
	duplex.Join(c.Client, c.Host, c.Idle)
}

// boundHostOf gives the host that a TLS client asks for, and reports whether that is a bound one with which it may speak HTTP.
func (v *Vault) boundHostOf(hello *tls.ClientHelloInfo, peer Peer) (guard.Destination, bool) {
	if hello == nil {
		return guard.Destination{}, false
	}
	last := peer.Names[len(peer.Names)-1]
	to, err := guard.ParseDestination(cmp.Or(hello.ServerName, last.Name, last.Addr.String()), strconv.Itoa(int(last.Port)))
	protocols := hello.SupportedProtos
	isHTTP := protocols == nil || slices.Contains(protocols, "h2") || slices.Contains(protocols, "http/1.1")
	return to, err == nil && isHTTP && v.boundTo(to) != nil
}

func (v *Vault) serveTLS(ctx context.Context, c Connection, to guard.Destination) {
	certificate, err := v.authority.issue(to)
	if err != nil {
		return
	}
	transport := newTransport(c)
	defer transport.CloseIdleConnections()
	transport.TLSClientConfig = &tls.Config{RootCAs: v.roots()}
	relay := newRelay("https", to, swapper{next: transport, secretsFor: func(*http.Request) []secret { return v.boundTo(to) }})
	config := &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}
	serveHTTP(ctx, c, config, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A server that has many sites would hand the request to the one that Host names.
		if named, err := hostOf(r, to.Port); err != nil || named.Name != to.Name || named.Addr != to.Addr {
			http.Error(w, "sandboxfs: this connection is for "+to.String()+" alone", http.StatusMisdirectedRequest)
			return
		}
		relay.ServeHTTP(w, r)
	}))
}

// newTransport sends its first request on the connection that has been made already.
func newTransport(c Connection) *http.Transport {
	made := time.Now()
	var isUsed atomic.Bool
	dial := func(context.Context, string, string) (net.Conn, error) {
		if !isUsed.Swap(true) && time.Since(made) < freshFor {
			return c.Host, nil
		}
		return c.Redial()
	}
	return &http.Transport{
		DialContext:            dial,
		ForceAttemptHTTP2:      true,
		DisableCompression:     true,
		TLSHandshakeTimeout:    handshakeTimeout,
		IdleConnTimeout:        handshakeTimeout,
		MaxResponseHeaderBytes: maxHeader,
	}
}

// newRelay sends each request to one host. It follows no redirect.
func newRelay(scheme string, to guard.Destination, transport http.RoundTripper) http.Handler {
	relay := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme = scheme
			r.Out.URL.Host = to.String()
			r.Out.URL.RawQuery = r.In.URL.RawQuery // ReverseProxy drops the parts that it cannot parse
		},
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			message := fmt.Sprintf("sandboxfs: no answer from %s: %v", to, err)
			http.Error(w, quote.Line(message), http.StatusBadGateway)
		},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Content-Type"] = nil                     // or net/http would guess one
		_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/2 has it anyway
		relay.ServeHTTP(w, r)
	})
}

// serveHTTP returns once the client's connection is closed. config is nil for plain HTTP.
func serveHTTP(ctx context.Context, c Connection, config *tls.Config, handler http.Handler) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	var conn net.Conn = &notifying{Conn: c.Client, closed: end}
	if config != nil {
		conn = tls.Server(conn, config)
	}
	server := &http.Server{
		Handler:           handler,
		ErrorLog:          log.New(io.Discard, "", 0),
		MaxHeaderBytes:    maxHeader,
		ReadHeaderTimeout: c.Idle,
		IdleTimeout:       c.Idle,
	}
	_ = server.Serve(&oneConnection{conn: conn, ended: ctx.Done()}) // it returns when Accept fails
}

type notifying struct {
	duplex.Conn
	closed func()
}

func (n *notifying) Close() error {
	defer n.closed()
	return n.Conn.Close()
}

// oneConnection is a listener that accepts conn, and then waits until ended is closed.
type oneConnection struct {
	conn  net.Conn
	ended <-chan struct{}
	once  sync.Once
}

func (l *oneConnection) Accept() (conn net.Conn, err error) {
	l.once.Do(func() { conn = l.conn })
	if conn != nil {
		return conn, nil
	}
	<-l.ended
	return nil, net.ErrClosed
}

func (l *oneConnection) Close() error   { return nil }
func (l *oneConnection) Addr() net.Addr { return l.conn.LocalAddr() }
