package tests

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// heard records what a test's server has received.
type heard struct {
	mu    sync.Mutex
	lines []string
}

func (h *heard) add(line string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lines = append(h.lines, line)
}

func (h *heard) String() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return strings.Join(h.lines, "\n")
}

// ownResolver starts a DNS server that resolves each name as addressOf does, and returns its record of the names asked for.
// It is for a test in an isolated network. It covers /etc/resolv.conf there, so subtests share it.
func ownResolver(t *testing.T, at string) *heard {
	t.Helper()
	address := net.ParseIP(at)
	socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: address, Port: 53})
	must(t, err)
	t.Cleanup(func() { socket.Close() })
	dir := testbed.Self().TempDir(t)
	etc := files{"resolv.conf": fmt.Sprintln("nameserver", address), "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n"}
	etc.WriteIn(t, dir)
	for name := range etc {
		must(t, unix.Mount(dir+"/"+name, "/etc/"+name, "", unix.MS_BIND, ""))
		t.Cleanup(func() { must(t, unix.Unmount("/etc/"+name, unix.MNT_DETACH)) })
	}
	asked := &heard{}
	go func() {
		for query := make([]byte, 1500); ; {
			n, from, err := socket.ReadFrom(query)
			if err != nil {
				return
			}
			name, reply := answerDNS(query[:n])
			asked.add(name)
			_, _ = socket.WriteTo(reply, from)
		}
	}()
	return asked
}

func answerDNS(query []byte) (name string, reply []byte) {
	at := 12
	for ; query[at] != 0; at += 1 + int(query[at]) {
		name += string(query[at+1:at+1+int(query[at])]) + "."
	}
	reply = slices.Concat(query[:2], []byte{0x85, 0x80, 0, 1, 0, 0, 0, 0, 0, 0}, query[12:at+5])
	if typeA := query[at+2] == 1; typeA && !strings.HasPrefix(name, "absent.") {
		reply[7] = 1
		reply = append(reply, 0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4)
		reply = append(reply, net.ParseIP(addressOf(name)).To4()...)
	}
	return name, reply
}

func addressOf(name string) string {
	switch {
	case strings.HasSuffix(name, ".lan.test."):
		return testbed.PrivateAddress
	case strings.HasSuffix(name, "example.com."):
		return testbed.PublicAddress
	}
	return "127.0.0.1"
}

// serveEverywhere starts a web server on every address of the isolated network. With TLS, it is example.com and the names beneath.
func serveEverywhere(t *testing.T, handler http.Handler, start func(*httptest.Server)) (server *httptest.Server, port int) {
	server = httptest.NewUnstartedServer(handler)
	must(t, server.Listener.Close())
	var err error
	server.Listener, err = net.Listen("tcp", ":0")
	must(t, err)
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	start(server)
	t.Cleanup(server.Close)
	return server, server.Listener.Addr().(*net.TCPAddr).Port
}

// site is a web server, with and without TLS, that answers "hello".
type site struct {
	heard
	plain, secure int
}

func newSite(t *testing.T) *site {
	s := &site{}
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		name, _, _ := strings.Cut(r.Host, ":")
		s.add(name + r.RequestURI + string(body) + r.Header.Get("Proxy-Authorization"))
		_, _ = fmt.Fprintln(w, "hello")
	})
	_, s.plain = serveEverywhere(t, handler, (*httptest.Server).Start)
	_, s.secure = serveEverywhere(t, handler, (*httptest.Server).StartTLS)
	return s
}

// sandbox makes a sandbox that has the site's ports in $plain and $secure.
func (s *site) sandbox(t *testing.T, u testbed.User, policy string, content files) *testbed.Sandbox {
	box := u.NewSandbox(t, policy, content)
	box.Env = append(box.Env, fmt.Sprint("plain=", s.plain), fmt.Sprint("secure=", s.secure))
	return box
}
