package tests

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// The policy refuses every host with "unasked" in its name, and TestEgress checks that none of them reaches the DNS server.
const (
	egressGuard = "egress_allowlist: {allow: [a.test, '*.b.test', 127.0.0.1], block: unasked.b.test}"
	egress      = "guards: {" + egressGuard + "}"
)

func TestEgress(t *testing.T) {
	testbed.NeedPrograms(t, "curl", "python3", "ssh")
	if !testbed.InIsolatedNetwork(t) {
		return
	}
	asked := ownResolver(t, "127.0.0.53")
	t.Cleanup(func() {
		contains(t, asked.String(), "a.test.")
		omits(t, asked.String(), "unasked")
	})
	run := func(t *testing.T, name string, u testbed.User, test func(*testing.T, testbed.User, *site)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, u, newSite(t))
		})
	}
	for who, u := range map[string]testbed.User{"root": testbed.Self(), "user": testbed.Ordinary()} {
		run(t, "only allowed hosts are reached/"+who, u, onlyAllowedHostsAreReached)
		run(t, "without the variables the list holds too/"+who, u, withoutTheVariablesTheListHolds)
		run(t, "a labelled read closes the way/"+who, u, aLabelledReadClosesTheWay)
	}
	for name, test := range map[string]func(*testing.T, testbed.User, *site){
		"a list can ask":                         aListCanAsk,
		"a refusal is told everywhere":           aRefusedConnectionIsToldEverywhere,
		"a private address must be listed":       aPrivateAddressMustBeListed,
		"each request is judged":                 eachRequestIsJudged,
		"the sandbox's loopback works":           theSandboxsLoopbackWorks,
		"audit-only and advisory only record":    auditOnlyAndAdvisoryOnlyRecord,
		"--net cannot lift the guard":            netCannotLiftTheGuard,
		"a reload holds at once":                 aReloadHoldsForConnections,
		"the root's own file can only narrow it": theRootsFileOnlyNarrowsTheNetwork,
	} {
		run(t, name, testbed.Ordinary(), test)
	}
}

func onlyAllowedHostsAreReached(t *testing.T, u testbed.User, web *site) {
	s := web.sandbox(t, u, egress, files{"upload": strings.Repeat("x", 1<<20)})
	equal(t, "answers", s.Works(`curl -sS -U me:pw "http://A.test.:$plain/1?a;b"; curl -sSk https://x.b.test:$secure/2 -d @upload`), "hello\nhello\n")
	recorded(t, s.Log(), map[string]any{"verdict": "allow", "op": "connect", "host": fmt.Sprint("x.b.test:", web.secure), "rule": "*.b.test",
		"source": "policy.yaml:1"})

	r := s.Refuses("curl -sSk https://unasked.test:$secure/3", "is not an allowed host — alternative: use an allowed host (a.test, *.b.test, 127.0.0.1)")
	contains(t, r.Stderr, "403")
	recorded(t, s.Log(), map[string]any{"verdict": "deny", "op": "connect", "guard": "egress-allowlist", "command": "curl"})
	r = s.Sh("curl -s -w '%{http_code}' http://unasked.b.test:$plain/4")
	contains(t, r.Stdout, fmt.Sprintf("sandboxfs: policy denied connect to 'unasked.b.test:%d': ", web.plain), "is blocked by 'unasked.b.test'", "\n403")
	if want := "A.test./1?a;b\nx.b.test/2" + strings.Repeat("x", 1<<20); web.String() != want {
		t.Errorf("the site heard %.100q", web)
	}
}

func withoutTheVariablesTheListHolds(t *testing.T, u testbed.User, web *site) {
	s := web.sandbox(t, u, "guards: {egress_allowlist: {allow: ['*.example.com'], block: unasked.example.com}}", nil)
	const direct = "unset http_proxy HTTP_PROXY https_proxy HTTPS_PROXY; "
	equal(t, "an allowed name", s.Works(direct+"curl -sS http://a.example.com:$plain/1"), "hello\n")
	recorded(t, s.Log(), map[string]any{"verdict": "allow", "host": fmt.Sprint("a.example.com:", web.plain), "rule": "*.example.com"})

	s.Refuses(direct+"curl -sS http://unasked.test:$plain/2", "unasked.test is not an allowed host")
	recorded(t, s.Log(), map[string]any{"verdict": "deny", "host": "unasked.test", "command": "curl"})
	s.Refuses(direct+"getent hosts unasked.example.com", "is blocked by")
	s.Refuses(direct+"curl -sS http://"+testbed.PublicAddress+":$plain/3", "is not an allowed host")
	s.Refuses("ssh -o BatchMode=yes -p $plain "+testbed.PublicAddress, "is not an allowed host")
	s.Refuses(`python3 -c 'import socket; s = socket.socket(type=socket.SOCK_DGRAM); s.sendto(b"x", ("`+testbed.PublicAddress+`", 53))
s.settimeout(1); s.recv(1)'`, testbed.PublicAddress+":53 is not an allowed host")
	s.Refuses(direct+"curl -sS http://127.0.0.1:$plain/4", "is not an allowed host")
	equal(t, "the site heard", web.String(), "a.example.com/1")
	contains(t, s.Works("cat .sandboxfs/README"), "connections may go to *.example.com but not to unasked.example.com")
}

func aListCanAsk(t *testing.T, u testbed.User, web *site) {
	s := web.sandbox(t, u, "guards: {egress_allowlist: {allow: a.example.com, ask: '*'}}", nil)
	s.Works("curl -sS http://a.example.com:$plain/1")
	asks(t, s, "curl -sSf http://unasked.example.com:$plain/2")
	asks(t, s, "curl -sS --noproxy '*' http://unasked.example.com:$plain/3")

	finish := paused(t, s, "curl -s --noproxy '*' http://c.example.com:$plain/4; touch ready; cat; curl -sS --noproxy '*' http://c.example.com:$plain/5")
	answer(t, s, "approve", awaitRequests(t, s, 1))
	equal(t, "once approved", finish().Stdout, "hello\n")
	equal(t, "the site heard", web.String(), "a.example.com/1\nc.example.com/5")
}

// client is Python code for an HTTP client that keeps its connections open between requests.
// Its function ask prints a response's status, or "cut" if the proxy has closed the connection.
const client = `
import http.client, os, sys
def connect(host=None):
    c = http.client.HTTPConnection(os.environ["http_proxy"].removeprefix("http://"))
    if host: c.set_tunnel(host, int(os.environ["plain"]))
    return c
def ask(c, url, **more):
    try:
        c.request("POST", url.replace("PORT", os.environ["plain"]), **more)
        r = c.getresponse(); r.read(); print(r.status)
    except ConnectionError: print("cut")
    except OSError as e: print(e)
`

func aLabelledReadClosesTheWay(t *testing.T, u testbed.User, web *site) {
	s := web.sandbox(t, u, "guards: {"+egressGuard+", information_flow: {labels: {customer: {paths: data, may_connect_to: a.test}}}}", files{
		"data/f": "ada", "try.py": client + `
cleared, other = connect("a.test"), connect("x.b.test")
ask(cleared, "/1"); ask(other, "/2")
def late():
    yield b"early"
    yield open("data/f", "rb").read()
ask(connect(), "http://x.b.test:PORT/late", body=late())
ask(cleared, "/3", body="ada"); ask(other, "/4", body="ada")
ask(connect("unasked2.b.test"), "/5")`,
	})
	r := s.Sh("python3 try.py && curl -s http://a.test:$plain/6 && curl -sk https://x.b.test:$secure/7")
	const why = "this session has read 'data/f', which is labelled 'customer', and "
	contains(t, r.Stdout, "200\n200\n", "\n200\ncut\nTunnel connection failed: 403 sandboxfs: policy denied connect", why, "\nhello\n")
	contains(t, r.Stderr, fmt.Sprintf("%sx.b.test:%d is not cleared", why, web.plain), fmt.Sprintf("%sx.b.test:%d is not cleared", why, web.secure),
		"may go to a.test")
	contains(t, web.String(), "a.test/1\nx.b.test/2\n", "a.test/3ada", "a.test/6")
	omits(t, web.String(), "earlyada", "/4", "/5", "/7")
}

func aRefusedConnectionIsToldEverywhere(t *testing.T, u testbed.User, web *site) {
	s := web.sandbox(t, u, egress, nil)
	r := runWith(s, `curl -sk https://unasked1.test:1 https://unasked2.test:1; sandboxfs why
		echo '{"hook_event_name":"PostToolUse","tool_name":"Bash"}' | sandboxfs hook`, "--fail-on-deny", "--notify=off", "--report", "../report.json")
	equal(t, "status", r.Status, 1)
	for _, host := range []string{"unasked1.test:1", "unasked2.test:1"} {
		equal(t, "in why and the digest: "+r.Stdout, strings.Count(r.Stdout, "policy denied connect to '"+host), 2)
		contains(t, s.Do("why").Stdout, host)
	}
	contains(t, r.Stderr, "2 refusals, first on 'unasked1.test:1'", "--fail-on-deny is set")
	omits(t, r.Stderr, "policy denied")
	contains(t, s.Host("cat ../report.json"), `"host":"unasked1.test:1"`)
}

func aPrivateAddressMustBeListed(t *testing.T, u testbed.User, web *site) {
	s := web.sandbox(t, u, fmt.Sprintf("guards: {egress_allowlist: {allow: [a.test, '127.0.0.1:%d']}}", web.secure), nil)
	s.Refuses("curl -sf http://a.test:$plain/1", "is at the private address 127.0.0.1, which is not listed")
	s.Works("curl -sk https://a.test:$secure/2")
	equal(t, "the site heard", web.String(), "a.test/2")
}

func eachRequestIsJudged(t *testing.T, u testbed.User, web *site) {
	s := web.sandbox(t, u, egress, files{"try.py": client + `
c = connect()
ask(c, "http://a.test:PORT/1"); first = c.sock
ask(c, "http://unasked.test:PORT/2", headers={"Host": "a.test"})
ask(c, "http://a.test:PORT/3", headers={"Host": "unasked.test"})
ask(c, "http://absent.b.test:PORT/4")
ask(c, "/5", headers={"Host": "a.test"})
ask(c, "http://%c2%9b.b.test/6", headers={"Host": "a.test"})
print(c.sock is first)
ask(c, "http://a.test:PORT/7", headers={"Big": "x" * 80000})`})
	equal(t, "answers", s.Sh("python3 try.py").Stdout, "200\n403\n200\n502\n400\n400\nTrue\n431\n")
	equal(t, "the site heard", web.String(), "a.test/1\na.test/3")
}

func theSandboxsLoopbackWorks(t *testing.T, u testbed.User, web *site) {
	s := web.sandbox(t, u, egress, files{"f": "inside\n", "try.py": `
import http.server, subprocess, threading
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
subprocess.run(["curl", "-sS"] + [f"http://{host}:{server.server_port}/f" for host in ("localhost", "127.0.0.1")])`})
	stale := fmt.Sprint("http://127.0.0.1:", web.plain)
	s.Env = append(s.Env, "no_proxy=a.test", "ALL_PROXY="+stale, "https_proxy="+stale, "npm_config_proxy="+stale)
	r := s.Sh("python3 try.py; curl -sk https://a.test:$secure/1; echo $ALL_PROXY$npm_config_proxy$NODE_USE_ENV_PROXY")
	equal(t, "output", r.Stdout, "inside\ninside\nhello\n1\n")
	equal(t, "the site heard", web.String(), "a.test/1")
	equal(t, "records", len(s.Log()), 1)
}

func auditOnlyAndAdvisoryOnlyRecord(t *testing.T, u testbed.User, web *site) {
	const fetch = "curl -sSk https://c.example.com:$secure/"
	s := web.sandbox(t, u, egress, nil)
	equal(t, "audit-only", runWith(s, fetch+"1", "--audit-only").Stdout, "hello\n")
	recorded(t, s.Log(), map[string]any{"verdict": "deny", "op": "connect", "enforced": false})
	equal(t, "records of one connection", strings.Count(s.Do("log", "--json").Stdout, `"connect"`), 1)

	const advisory = "guards:\n  egress_allowlist: {allow: a.test, advisory: high}\n"
	rewritePolicy(t, s, advisory)
	s.Works(fetch + "2")
	equal(t, "signals", strings.Count(s.Do("log", "--json").Stdout, `{"guard":"egress-allowlist","verdict":"signal","severity":"high"`), 1)
	rewritePolicy(t, s, advisory+"  advisory: {promote: {min_severity: high}}")
	s.Refuses(fetch+"3", "promoted to a refusal")
	equal(t, "the site heard", web.String(), "c.example.com/1\nc.example.com/2")
}

func netCannotLiftTheGuard(t *testing.T, u testbed.User, web *site) {
	s := web.sandbox(t, u, egress+"\njail: {net: none}", nil)
	equal(t, "with none", s.Sh("echo $http_proxy; curl -sx 127.0.0.1:61080 http://a.test:$plain/1; echo $?").Stdout, "\n7\n")
	r := runWith(s, "curl -s http://a.test:$plain/2 http://unasked.test:$plain/3; curl -s http://unasked.test:$plain/4 --noproxy '*'", "--net", "host")
	contains(t, r.Stderr, "policy.yaml:1: egress-allowlist holds despite --net host")
	equal(t, "the site heard", web.String(), "a.test/2")
}

func theRootsFileOnlyNarrowsTheNetwork(t *testing.T, u testbed.User, web *site) {
	s := web.sandbox(t, u, "", files{".sandboxfs.yaml": egress})
	s.Refuses("curl -sf http://unasked.test:$plain/1", "not an allowed host")
	asks(t, s, "curl -sf http://a.test:$plain/2")
	contains(t, s.Do("trust").Stdout, "opens private addresses")
	s.Works("curl -sf http://a.test:$plain/3")
	s.Host("mkdir -p ~/.config/sandboxfs; echo 'jail: {net: none}' > ~/.config/sandboxfs/config.yaml")
	equal(t, "status", s.Sh("curl -s http://a.test:$plain/4").Status, 6)
	equal(t, "the site heard", web.String(), "a.test/3")
}

// paused starts a script that creates the file "ready" and then reads its standard input. It returns once the file exists.
// finish closes the script's input and waits for the script to end.
func paused(t *testing.T, s *testbed.Sandbox, script string) (finish func() testbed.Result) {
	t.Helper()
	cmd := s.Inside(script)
	release, err := cmd.StdinPipe()
	must(t, err)
	ended := make(chan testbed.Result, 1)
	go func() { ended <- s.Finish(cmd) }()
	testbed.Eventually(func() bool { return os.Remove(s.Root+"/ready") == nil })
	return func() testbed.Result {
		must(t, release.Close())
		return <-ended
	}
}

func aReloadHoldsForConnections(t *testing.T, u testbed.User, web *site) {
	s := web.sandbox(t, u, egress, files{"try.py": client + `
c = connect("a.test"); ask(c, "/1")
open("ready", "w"); sys.stdin.read()
ask(c, "/2"); ask(connect("c.test"), "/3")`})
	finish := paused(t, s, "python3 try.py")
	reload(t, s, "guards: {egress_allowlist: {allow: [c.test, 127.0.0.1]}}")
	equal(t, "answers", finish().Stdout, "200\ncut\n200\n")
	equal(t, "the site heard", web.String(), "a.test/1\nc.test/3")
}

func TestAReloadCannotAddAGuardThatWouldNotHold(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, allowAll, nil)
	s.RunFlags = []string{"--net", "host"}
	finish := paused(t, s, "touch ready; cat")
	rewritePolicy(t, s, egress)
	r := s.Do("policy", "reload")
	equal(t, "status", r.Status, 2)
	contains(t, r.Stderr, "the old policy stays in force", "policy.yaml:1: egress-allowlist cannot be added")
	contains(t, reload(t, s, labelled), "information-flow does not close the network")
	finish()

	s.RunFlags = nil
	finish = paused(t, s, "touch ready; cat")
	reload(t, s, egress)
	equal(t, "with a network of its own", finish(), testbed.Result{})
}

func TestANetworkThatIsNotHeldIsWarnedOf(t *testing.T) {
	s := testbed.Self().NewSandbox(t, labelled, nil)
	equal(t, "with a network of its own", s.Sh("true").Stderr, "")
	contains(t, runWith(s, "true", "--net", "host").Stderr, "policy.yaml:1: information-flow does not close the network")

	rewritePolicy(t, s, egress)
	server := s.Command("sandboxfs", "mount", "--policy", s.PolicyFile(), s.Root, "../mnt")
	stderr, err := server.StderrPipe()
	must(t, err)
	must(t, server.Start())
	const warning = "sandboxfs: policy.yaml:1: mount cannot enforce egress-allowlist"
	said := make([]byte, len(warning))
	_, _ = io.ReadFull(stderr, said)
	equal(t, "the first words", string(said), warning)
	must(t, server.Process.Signal(syscall.SIGTERM))
	must(t, server.Wait())
}

func TestASandboxThatFailsBeforeItsProxyGivesItsOwnReason(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, egress+"\nrules: {path: unseen, hide: true}", files{"unseen/": ""})
	cmd := s.Command("sandboxfs", "run", "--root", s.Root, "--policy", s.PolicyFile(), "--", "true")
	cmd.Dir += "/unseen"
	r := s.Finish(cmd)
	equal(t, "status", r.Status, 125)
	contains(t, r.Stderr, "unseen")
}
