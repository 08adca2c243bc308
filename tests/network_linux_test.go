package tests

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestTheDefaultNetwork(t *testing.T) {
	testbed.NeedPrograms(t, "curl", "python3", "git")
	if !testbed.InIsolatedNetwork(t) {
		return
	}
	ownResolver(t, "10.9.0.53")
	type test = func(*testing.T, *testbed.Sandbox, *site)
	run := func(name string, u testbed.User, test test) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			web := newSite(t)
			test(t, web.sandbox(t, u, "", nil), web)
		})
	}
	for who, u := range map[string]testbed.User{"root": testbed.Self(), "user": testbed.Ordinary()} {
		run("public hosts are allowed and logged/"+who, u, publicHostsAreAllowedAndLogged)
		run("private addresses are an ask/"+who, u, privateAddressesAreAnAsk)
		run("a server inside is reached from the host/"+who, u, aServerInsideIsReachedFromTheHost)
	}
	for name, test := range map[string]test{
		"a yes lasts, for one service":       aYesLastsForOneService,
		"a signal ends the wait for a yes":   aSignalEndsTheWaitForAYes,
		"the user's own settings count":      theUsersOwnSettingsCount,
		"what the sandbox wrote does not":    whatTheSandboxWroteDoesNotCount,
		"a port in use gets another":         aPortInUseGetsAnother,
		"bytes and datagrams arrive whole":   bytesAndDatagramsArriveWhole,
		"a stream ends as it does outside":   aStreamEndsAsItDoesOutside,
		"the host's proxy is used":           theHostsProxyIsUsed,
		"--net host and none keep their use": netHostAndNoneKeepTheirMeaning,
	} {
		run(name, testbed.Ordinary(), test)
	}
}

func publicHostsAreAllowedAndLogged(t *testing.T, s *testbed.Sandbox, web *site) {
	equal(t, "answers", s.Works("curl -sSk https://a.example.com:$secure/1; echo $https_proxy"), "hello\n\n")
	recorded(t, s.Log(), map[string]any{"verdict": "allow", "op": "connect", "host": fmt.Sprint("a.example.com:", web.secure)})
	equal(t, "a closed port", s.Works("curl -s http://a.example.com:9 || echo $?; curl -s http://localhost:9 || echo $?"), "7\n7\n")
}

func privateAddressesAreAnAsk(t *testing.T, s *testbed.Sandbox, web *site) {
	for _, host := range []string{
		"localhost", "127.0.0.2", "[::1]", "0.0.0.0", "[::ffff:127.0.0.1]", "a.test", "db.lan.test",
		testbed.PrivateAddress, testbed.OwnAddress, testbed.MetadataAddress,
	} {
		asks(t, s, "curl -sS http://"+host+":$plain")
		recorded(t, s.Log(), map[string]any{"verdict": "ask", "op": "connect", "guard": "private-network", "command": "curl"})
	}
	s.Works("getent ahosts localhost; python3 -c 'import os, socket; socket.getaddrinfo(\"localhost\", os.environ[\"plain\"])'")
	equal(t, "the site heard", web.String(), "")
}

func aYesLastsForOneService(t *testing.T, s *testbed.Sandbox, web *site) {
	finish := paused(t, s, `curl -s localhost:$plain/1; touch ready; cat
		curl -sS localhost:$plain/2; curl -sS 127.0.0.1:$plain/3; curl -sk https://localhost:$secure/4`)
	answer(t, s, "approve", awaitRequests(t, s, 1))
	equal(t, "answers", finish().Stdout, "hello\nhello\n")
	equal(t, "the site heard", web.String(), "localhost/2\n127.0.0.1/3")
}

func aSignalEndsTheWaitForAYes(t *testing.T, s *testbed.Sandbox, web *site) {
	watch := background(t, s.Command("sandboxfs", "watch"))
	defer watch.end()
	defer watch.Process.Kill() //nolint:errcheck // it runs until it is killed
	run := background(t, s.Inside(`exec python3 -c 'import os, signal, socket, sys
signal.signal(signal.SIGTERM, lambda *_: sys.exit("handled"))
while True: s = socket.socket(); s.connect_ex(("127.0.0.1", int(os.environ["plain"])))'`))
	isWaiting := func() bool { return strings.Contains(s.Do("log", "--json").Stdout, `"waiting"`) }
	equal(t, "it waits", testbed.Eventually(isWaiting), true)
	must(t, run.Process.Signal(unix.SIGTERM))
	_, said := run.end()
	contains(t, said, "handled")
	recorded(t, s.Log(), map[string]any{"event": "withdrawn"})
	equal(t, "the site heard", web.String(), "")
}

func theUsersOwnSettingsCount(t *testing.T, s *testbed.Sandbox, web *site) {
	s.Host(`echo "registry=http://npm.lan.test:$plain/" > ~/.npmrc; git init -q; git remote add origin https://me@git.lan.test:$secure/x.git`)
	s.Env = append(s.Env, fmt.Sprint("OLLAMA_HOST=0.0.0.0:", web.plain))
	s.Works("curl -sS npm.lan.test:$plain/1; curl -sSk https://git.lan.test:$secure/2; curl -sS 127.0.0.1:$plain/3")
	asks(t, s, "curl -sSk https://npm.lan.test:$secure/4")
	equal(t, "the site heard", web.String(), "npm.lan.test/1\ngit.lan.test/2\n127.0.0.1/3")
}

func whatTheSandboxWroteDoesNotCount(t *testing.T, s *testbed.Sandbox, web *site) {
	s.Host(`git init -q; echo "registry=http://a.lan.test:$plain/" > .npmrc`)
	succeeds(t, s, `git remote add other https://b.lan.test:$plain/x; echo "registry=http://c.lan.test:$plain/" > ~/.npmrc`)
	contains(t, s.Host("git remote -v"), "b.lan.test")
	for _, host := range []string{"a", "b", "c"} {
		asks(t, s, "curl -sS "+host+".lan.test:$plain")
	}
	equal(t, "the site heard", web.String(), "")
}

func fetch(url string) string {
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get(url)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func aServerInsideIsReachedFromTheHost(t *testing.T, s *testbed.Sandbox, _ *site) {
	port := 3000 + s.UID
	finish := paused(t, s, fmt.Sprintf("echo inside > f; python3 -m http.server -b ::1 %d >/dev/null 2>&1 & touch ready; cat; kill $!", port))
	url := fmt.Sprintf("http://127.0.0.1:%d/f", port)
	equal(t, "reached", testbed.Eventually(func() bool { return fetch(url) == "inside\n" }), true)
	equal(t, "from another machine", fetch(fmt.Sprintf("http://%s:%d/f", testbed.OwnAddress, port)), "")
	finish()
	equal(t, "afterwards", fetch(url), "")
}

func aPortInUseGetsAnother(t *testing.T, s *testbed.Sandbox, web *site) {
	cmd := s.Inside("echo inside > f; python3 -m http.server $plain >/dev/null 2>&1 & cat; curl -sS localhost:$plain/f; kill $!")
	release, err := cmd.StdinPipe()
	must(t, err)
	said, err := os.Create(s.Home + "/said")
	must(t, err)
	defer said.Close()
	cmd.Stdout = said
	cmd.Stderr = said
	must(t, cmd.Start())
	notice := regexp.MustCompile(fmt.Sprintf(`port %d is in use.* (localhost:\d+)`, web.plain))
	isReached := func() bool {
		match := notice.FindStringSubmatch(s.Host("cat ~/said"))
		return match != nil && fetch("http://"+match[1]+"/f") == "inside\n"
	}
	equal(t, "reached at the port that it names", testbed.Eventually(isReached), true)
	must(t, release.Close())
	must(t, cmd.Wait())
	contains(t, s.Host("cat ~/said"), "\ninside\n")
	equal(t, "the host's server heard", web.String(), "")
}

func bytesAndDatagramsArriveWhole(t *testing.T, s *testbed.Sandbox, _ *site) {
	stream, err := net.Listen("tcp", testbed.PublicAddress+":7")
	must(t, err)
	defer stream.Close()
	go func() {
		if conn, err := stream.Accept(); err == nil {
			all, _ := io.ReadAll(conn)
			_, _ = conn.Write(all)
			conn.Close()
		}
	}()
	datagrams, err := net.ListenPacket("udp", testbed.PublicAddress+":7")
	must(t, err)
	defer datagrams.Close()
	go func() {
		data := make([]byte, 9000)
		if n, from, err := datagrams.ReadFrom(data); err == nil {
			_, _ = datagrams.WriteTo(data[:n], from)
		}
	}()
	equal(t, "echoes", s.Works(`python3 -c '
import os, select, socket
to, data = ("a.example.com", 7), os.urandom(20 << 20)
s = socket.create_connection(to); s.sendall(data); s.shutdown(socket.SHUT_WR)
print(s.makefile("rb").read() == data)
for _ in range(2100): socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("`+testbed.PublicAddress+`", 9))
s = socket.socket(type=socket.SOCK_DGRAM); s.settimeout(1)
while not select.select([s], [], [], 0.2)[0]: s.sendto(data[:5000], to)
print(s.recv(9000) == data[:5000])
try: socket.socket(socket.AF_VSOCK)
except OSError as e: print(e.errno)'`), fmt.Sprintln("True\nTrue\n"+fmt.Sprint(int(unix.EAFNOSUPPORT))))
}

func aStreamEndsAsItDoesOutside(t *testing.T, s *testbed.Sandbox, _ *site) {
	listener, err := net.Listen("tcp", testbed.PublicAddress+":80")
	must(t, err)
	defer listener.Close()
	uploaded := make(chan int64, 1)
	go func() {
		conn, _ := listener.Accept()
		_, _ = conn.Read(make([]byte, 1000))
		_, _ = io.WriteString(conn, "HTTP/1.0 200 OK\r\n\r\npartial")
		_ = conn.(*net.TCPConn).SetLinger(0)
		conn.Close()

		conn, _ = listener.Accept()
		defer conn.Close()
		var total int64
		for n := int64(1); n > 0; total += n {
			time.Sleep(10 * time.Millisecond) // so that the command ends first
			n, _ = io.CopyN(io.Discard, conn, 100_000)
		}
		uploaded <- total
	}()
	equal(t, "curl's status after a reset", s.Sh("curl -s a.example.com").Status, 56)
	s.Works("bash -c 'head -c 12000000 /dev/zero > /dev/tcp/a.example.com/80'")
	equal(t, "bytes uploaded", <-uploaded, 12_000_000)
}

// startProxy starts a company's proxy, which alone can find the hosts. It sends everything to the site.
func startProxy(t *testing.T, asked *heard) (port int) {
	_, port = serveEverywhere(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.add(r.Method + " " + r.URL.Hostname() + " " + r.Header.Get("Proxy-Authorization"))
		if r.Method != http.MethodConnect {
			_, _ = fmt.Fprintln(w, "from the proxy")
			return
		}
		host, err := net.Dial("tcp", "127.0.0.1:"+r.URL.Port())
		if err != nil {
			return
		}
		defer host.Close()
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, host) }()
		_, _ = io.Copy(host, client)
	}), (*httptest.Server).Start)
	return port
}

func theHostsProxyIsUsed(t *testing.T, s *testbed.Sandbox, web *site) {
	var asked heard
	proxy := fmt.Sprint("http://me:pw@proxy.lan.test:", startProxy(t, &asked))
	s.Env = append(s.Env, "https_proxy="+proxy, "http_proxy="+proxy, "no_proxy=b.example.com")
	said := s.Works("curl -sSk https://absent.example.com:$secure/1 http://absent.example.com/2 https://b.example.com:$secure/3; env")
	contains(t, said, "hello\nfrom the proxy\nhello\n")
	omits(t, said, "me:pw")
	asks(t, s, "curl -sSf http://db.lan.test/4")
	s.Host("echo 'guards: {egress_allowlist: {allow: absent.example.com}}' > .sandboxfs.yaml")
	s.Refuses("curl -sSk https://absent.example.com:$secure/5 https://c.example.com:$secure/6", "not an allowed host")
	const login = " absent.example.com Basic bWU6cHc="
	equal(t, "the proxy was asked", asked.String(), strings.Join([]string{"CONNECT" + login, "GET" + login, "CONNECT" + login}, "\n"))
	equal(t, "the site heard", web.String(), "absent.example.com/1\nb.example.com/3\nabsent.example.com/5")
}

func netHostAndNoneKeepTheirMeaning(t *testing.T, s *testbed.Sandbox, web *site) {
	const both = "curl -s localhost:$plain/1 a.example.com:$plain/2"
	equal(t, "none", runWith(s, both, "--net", "none").Stdout, "")
	equal(t, "host", runWith(s, both, "--net", "host").Stdout, "hello\nhello\n")
	s.Host("mkdir -p ~/.config/sandboxfs; echo 'jail: {net: host}' > ~/.config/sandboxfs/config.yaml")
	s.Works(both)
	equal(t, "the site heard", web.String(), "localhost/1\na.example.com/2\nlocalhost/1\na.example.com/2")
}

func TestWithoutTunOnlyTheProxyLeadsOut(t *testing.T) {
	testbed.NeedPrograms(t, "curl")
	if !testbed.InIsolatedNetwork(t) {
		return
	}
	ownResolver(t, "127.0.0.53")
	must(t, unix.Mount("tmpfs", "/dev/net", "tmpfs", 0, ""))
	web := newSite(t)
	s := web.sandbox(t, testbed.Ordinary(), "", nil)
	r := runWith(s, "curl -s a.example.com:$plain/1; curl -s --noproxy '*' "+testbed.PublicAddress+":$plain/2; curl -s localhost:$plain/3")
	contains(t, r.Stderr, "only programs that use $HTTPS_PROXY", "sandboxfs approve")
	equal(t, "the site heard", web.String(), "a.example.com/1")
	contains(t, s.Do("doctor").Stdout, "only programs that use $HTTPS_PROXY", "modprobe tun")
}
