package egress

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
)

// forward relays a plain HTTP request. Each request gets its own upstream connection, so that each is authorized separately.
// net/http has replaced the Host header with the URL's host, which is the one that is authorized.
func (g *Gateway) forward(w http.ResponseWriter, r *http.Request) {
	if r.URL.Scheme != "http" {
		newFailure(http.StatusBadRequest, "this is the sandbox's proxy; ask it for a whole http:// URL, or use CONNECT for anything else").write(w)
		return
	}
	host, f := g.connectFor(r)
	if f != nil {
		f.write(w)
		return
	}
	defer host.Close()               //nolint:errcheck // the transport may have closed it
	w.Header()["Content-Type"] = nil // or net/http would guess one
	transport := &http.Transport{
		DialContext:            func(context.Context, string, string) (net.Conn, error) { return host, nil },
		DisableKeepAlives:      true,
		DisableCompression:     true,
		MaxResponseHeaderBytes: 4 * maxHeader,
	}
	if via := host.route.via; via != nil && !isSOCKS(via) {
		transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", User: via.User, Host: via.Host}) // host has done any TLS
	}
	relay := httputil.ReverseProxy{
		// Restore the query, because ReverseProxy drops the parts that it cannot parse.
		Rewrite:       func(request *httputil.ProxyRequest) { request.Out.URL.RawQuery = r.URL.RawQuery },
		Transport:     g.options.Vault.PlainTransport(host.peer(), transport),
		FlushInterval: -1,
		ErrorLog:      discardLogger(),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			noAnswer := newFailure(http.StatusBadGateway, "%s gave no answer in HTTP: %v", host.to, err)
			cmp.Or(host.refused.Load(), noAnswer).write(w)
		},
	}
	relay.ServeHTTP(w, r)
}

func (f *failure) write(w http.ResponseWriter) { http.Error(w, f.line, f.status) }
