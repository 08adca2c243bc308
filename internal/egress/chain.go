package egress

// This file reaches a host through the proxy that the user's machine needs.

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/proxy"

	"github.com/sandboxfs/sandboxfs/internal/guard"
)

func isSOCKS(via *url.URL) bool { return strings.HasPrefix(via.Scheme, "socks5") }

// dialThrough connects to the route's proxy and, unless the route is plain, has it connect to a host. No error has the proxy's login.
func dialThrough(ctx context.Context, r Route, to guard.Destination) (Conn, error) {
	ports := map[string]string{"http": "80", "https": "443"}
	address := net.JoinHostPort(r.via.Hostname(), cmp.Or(r.via.Port(), ports[r.via.Scheme], "1080"))
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("the host's proxy: %w", err)
	}
	conn := raw.(Conn)
	if r.via.Scheme == "https" {
		conn = overTLS{Conn: tls.Client(raw, &tls.Config{ServerName: r.via.Hostname()}), raw: conn}
	}
	deadline, _ := ctx.Deadline()
	_ = conn.SetDeadline(deadline)
	switch {
	case isSOCKS(r.via):
		err = askSOCKS(conn, r.via, to)
	case !r.isPlain:
		err = askForTunnel(conn, r.via, to)
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("the host's proxy at %s: %w", address, err)
	}
	return conn, conn.SetDeadline(time.Time{})
}

type overTLS struct {
	*tls.Conn
	raw Conn
}

func (c overTLS) SetLinger(seconds int) error { return c.raw.SetLinger(seconds) }

func askForTunnel(conn net.Conn, via *url.URL, to guard.Destination) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: to.String()}, Host: to.String(), Header: http.Header{}}
	if via.User != nil {
		password, _ := via.User.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(via.User.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// Read no further than the header, since the host may speak first. The body is the tunnel, so it stays open.
	response, err := http.ReadResponse(bufio.NewReader(byteByByte{io.LimitReader(conn, maxHeader)}), request) //nolint:bodyclose // see above
	if err != nil {
		return err
	}
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}

type byteByByte struct{ io.Reader }

func (r byteByByte) Read(data []byte) (int, error) { return r.Reader.Read(data[:min(1, len(data))]) }

func askSOCKS(conn net.Conn, via *url.URL, to guard.Destination) error {
	dialer, err := proxy.FromURL(via, dialled{conn})
	if err == nil {
		_, err = dialer.Dial("tcp", to.String())
	}
	return err
}

// dialled is a dialer whose connection has been made.
type dialled struct{ conn net.Conn }

func (d dialled) Dial(string, string) (net.Conn, error) { return d.conn, nil }
