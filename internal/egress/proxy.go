package egress

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/guard"
)

const (
	maxHeader = 64 << 10
	// headerTimeout bounds the reading of a request's header, and a client's idle time between requests.
	headerTimeout = 30 * time.Second
)

// ServeProxy takes over a listener, and serves an HTTP and CONNECT proxy on it until the gateway is closed.
func (g *Gateway) ServeProxy(listener net.Listener) {
	server := &http.Server{
		Handler:           http.HandlerFunc(g.handle),
		ErrorLog:          discardLogger(),
		MaxHeaderBytes:    maxHeader,
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       headerTimeout,
		ConnContext: func(_ context.Context, c net.Conn) context.Context {
			return context.WithValue(g.ctx, clientKey{}, c.RemoteAddr())
		},
	}
	context.AfterFunc(g.ctx, func() { _ = server.Close() })
	limited := &limitListener{Listener: listener, slots: make(chan struct{}, maxClients), ended: g.ctx.Done()}
	go server.Serve(limited) //nolint:errcheck // it ends only at Close
}

type clientKey struct{}

func (g *Gateway) handle(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect {
		g.tunnel(w, r)
	} else {
		g.forward(w, r)
	}
}

// connectFor connects to the host of a request to the proxy. The caller closes the connection.
func (g *Gateway) connectFor(r *http.Request) (*Upstream, *failure) {
	route := Route{Client: r.Context().Value(clientKey{}).(net.Addr), isPlain: r.Method != http.MethodConnect}
	scheme := "https"
	port := r.URL.Port()
	if route.isPlain {
		scheme = "http"
		port = cmp.Or(port, "80")
	}
	to, err := guard.ParseDestination(r.URL.Hostname(), port)
	if err != nil {
		return nil, newFailure(http.StatusBadRequest, "bad host %.100q: %v", r.URL.Host, err)
	}
	route.Candidates = []guard.Destination{to}
	route.via, err = g.options.HostsProxy(&url.URL{Scheme: scheme, Host: to.String()})
	if err != nil {
		return nil, newFailure(http.StatusBadGateway, "the host's proxy variables cannot be read; ask the user to mend them")
	}
	return g.connect(route)
}
