package egress

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/egress/vault"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// route leads every name to its destinations, and allows them.
type route []guard.Destination

func (r route) addresses() []guard.Destination { return r }

func (route) DecideConnection(guard.Destination) authz.Decision { return authz.Allow("", 0) }

func (route) AskAboutConnection(uint32, guard.Destination, <-chan struct{}) authz.Decision {
	return authz.Decision{}
}

func (route) RecordConnection(_ uint32, _ guard.Destination, d authz.Decision) error {
	if !d.Allowed() {
		return errors.New("no more")
	}
	return nil
}

type fakePolicy interface {
	Enforcer
	addresses() []guard.Destination
}

func newGateway(t *testing.T, p fakePolicy) *Gateway {
	g := New(Options{
		Enforcer:   p,
		Vault:      vault.New(nil),
		FindClient: func(net.Addr) uint32 { return 0 },
		HostsProxy: func(*url.URL) (*url.URL, error) { return nil, nil },
		LeadsBack:  func(uint16) bool { return false },
	})
	g.resolve = func(context.Context, guard.Destination) ([]guard.Destination, error) { return p.addresses(), nil }
	t.Cleanup(g.Close)
	return g
}

func listen(t *testing.T) (net.Listener, guard.Destination) {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	t.Cleanup(func() { l.Close() })
	at := netip.MustParseAddrPort(l.Addr().String())
	return l, guard.Destination{Addr: at.Addr(), Port: at.Port()}
}

// host serves one connection.
func host(t *testing.T, serve func(net.Conn)) guard.Destination {
	l, at := listen(t)
	go func() {
		if conn, err := l.Accept(); err == nil {
			defer conn.Close()
			serve(conn)
		}
	}()
	return at
}

// ask sends a request to a new proxy. The deadline is there to end a failing test.
func ask(t *testing.T, policy fakePolicy, request string) (*Gateway, *net.TCPConn) {
	t.Helper()
	l, _ := listen(t)
	p := newGateway(t, policy)
	p.ServeProxy(l)
	conn, err := net.Dial("tcp", l.Addr().String())
	testbed.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	testbed.Must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.WriteString(conn, request)
	testbed.Must(t, err)
	return p, conn.(*net.TCPConn)
}

func expect(t *testing.T, from io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(from, got); string(got) != want {
		t.Fatalf("got %q (%v), want %q", got, err, want)
	}
}

const (
	connect     = "CONNECT a.test:1 HTTP/1.1\r\n\r\n"
	established = "HTTP/1.1 200 Connection established\r\n\r\n"
)

func echo(conn net.Conn) { _, _ = io.Copy(conn, conn) }

func TestATunnelCarriesEarlyBytesAndAHalfClose(t *testing.T) {
	_, conn := ask(t, route{host(t, func(conn net.Conn) {
		all, _ := io.ReadAll(conn)
		_, _ = conn.Write(all)
	})}, connect+"early")
	testbed.Must(t, conn.CloseWrite())
	expect(t, conn, established+"early")
}

func TestTheNextAddressIsTriedWhenOneFails(t *testing.T) {
	// A connected socket keeps its port, on which nothing listens.
	l, _ := listen(t)
	holder, err := net.Dial("tcp", l.Addr().String())
	testbed.Must(t, err)
	defer holder.Close()
	at := netip.MustParseAddrPort(holder.LocalAddr().String())
	dead := guard.Destination{Addr: at.Addr(), Port: at.Port()}

	_, conn := ask(t, route{dead, host(t, echo)}, connect+"x")
	expect(t, conn, established+"x")
	_, conn = ask(t, route{dead, dead}, connect)
	expect(t, conn, "HTTP/1.1 502 sandboxfs: the policy does not refuse "+dead.String()+", but it cannot be reached")
}

func TestCloseCutsAnOpenTunnel(t *testing.T) {
	p, conn := ask(t, route{host(t, echo)}, connect)
	expect(t, conn, established)
	p.Close()
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}

func TestAPlainAnswerIsStreamedAndCanBeUpgraded(t *testing.T) {
	for answer, headers := range map[string]string{
		"200 OK": "", "101 Switching Protocols": "Connection: Upgrade\r\nUpgrade: websocket\r\n",
	} {
		_, conn := ask(t, route{host(t, func(conn net.Conn) {
			_, _ = http.ReadRequest(bufio.NewReader(conn))
			_, _ = io.WriteString(conn, "HTTP/1.1 "+answer+"\r\n"+headers+"\r\nfirst")
			echo(conn)
		})}, "GET http://a.test/ HTTP/1.1\r\nHost: a.test\r\n"+headers+"\r\n")
		from := bufio.NewReader(conn)
		response, err := http.ReadResponse(from, nil)
		testbed.Must(t, err)
		if response.Status != answer || response.Header.Get("Content-Type") != "" {
			t.Errorf("got %+v", response)
		}
		if headers == "" {
			expect(t, response.Body, "first")
			continue
		}
		_, err = io.WriteString(conn, " second")
		testbed.Must(t, err)
		expect(t, from, "first second")
	}
}

// refusedLater allows the name and its address, and then nothing.
type refusedLater struct {
	route
	decided *atomic.Int32
}

func (r refusedLater) DecideConnection(to guard.Destination) authz.Decision {
	if r.decided.Add(1) > 2 {
		return authz.Decision{}
	}
	return r.route.DecideConnection(to)
}

func TestARefusedSendIsAnsweredWithItsLine(t *testing.T) {
	heard := make(chan []byte, 1)
	_, conn := ask(t, refusedLater{route{host(t, func(conn net.Conn) {
		all, _ := io.ReadAll(conn)
		heard <- all
	})}, new(atomic.Int32)}, "GET http://a.test/ HTTP/1.0\r\n\r\n")
	answer, err := io.ReadAll(conn)
	testbed.Must(t, err)
	if all := <-heard; len(all) > 0 || !strings.HasPrefix(string(answer), "HTTP/1.0 403 ") || !strings.HasSuffix(string(answer), "no more\n") {
		t.Errorf("the host heard %q, and the client %q", all, answer)
	}
}

func TestAClientIsAcceptedOnlyWhileThereIsAPlace(t *testing.T) {
	inner, _ := listen(t)
	for range 2 {
		conn, err := net.Dial("tcp", inner.Addr().String())
		testbed.Must(t, err)
		defer conn.Close()
	}
	l := &limitListener{Listener: inner, slots: make(chan struct{}, 1)}
	first, err := l.Accept()
	testbed.Must(t, err)
	ended := make(chan struct{})
	close(ended)
	if _, err := (&limitListener{inner, l.slots, ended}).Accept(); err == nil {
		t.Fatal("a second client was accepted")
	}
	_, _ = first.Close(), first.Close()
	second, err := l.Accept()
	testbed.Must(t, err)
	testbed.Must(t, second.Close())
}

// timed notes the deadline that is in force.
type timed struct {
	Conn
	deadline time.Time
}

func (c *timed) SetDeadline(at time.Time) error { c.deadline = at; return nil }

func TestASilentHostIsNotWaitedForLongOnceTheClientHasFinished(t *testing.T) {
	at := host(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	raw, err := net.Dial("tcp", at.String())
	testbed.Must(t, err)
	defer raw.Close()
	conn := &timed{Conn: raw.(Conn)}
	u := &Upstream{Conn: conn, authorizer: &authorizer{Gateway: newGateway(t, route{})}}
	_, err = u.Write([]byte("x"))
	testbed.Must(t, err)
	before := time.Until(conn.deadline)
	testbed.Must(t, u.CloseWrite())
	_, _ = u.Read(make([]byte, 1))
	if after := time.Until(conn.deadline); before <= lingerTimeout || after > lingerTimeout {
		t.Errorf("it waits %v, and then %v", before, after)
	}
}
