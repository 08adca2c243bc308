package egress

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/http/httputil"
)

// forward passes on a plain HTTP request. Each has a connection of its own, so none can ride on the verdict on another.
// net/http has replaced the Host header by the URL's, which is the one that is judged.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request) {
	if r.URL.Scheme != "http" {
		failed(http.StatusBadRequest, "this is the sandbox's proxy; ask it for a whole http:// URL, or use CONNECT for anything else").answer(w)
		return
	}
	host, f := p.reach(r, "80")
	if f != nil {
		f.answer(w)
		return
	}
	defer host.Close()               //nolint:errcheck // the transport may have closed it
	w.Header()["Content-Type"] = nil // or net/http would guess one
	relay := httputil.ReverseProxy{
		// ReverseProxy drops what it cannot parse of a query.
		Rewrite: func(request *httputil.ProxyRequest) { request.Out.URL.RawQuery = r.URL.RawQuery },
		Transport: &http.Transport{
			DialContext:       func(context.Context, string, string) (net.Conn, error) { return host, nil },
			DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: 4 * maxHeader,
		},
		FlushInterval: -1, ErrorLog: silence(),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			cmp.Or(host.refused.Load(), failed(http.StatusBadGateway, "%s gave no answer in HTTP: %v", host.to, err)).answer(w)
		},
	}
	relay.ServeHTTP(w, r)
}

func (f *failure) answer(w http.ResponseWriter) { http.Error(w, f.line, f.status) }
