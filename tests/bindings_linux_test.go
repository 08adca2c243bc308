package tests

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// api is a server with TLS that notes the login of each request, and sends it back.
type api struct {
	heard
	secret string
}

func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	login := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if _, password, isBasic := r.BasicAuth(); isBasic {
		login = password
	}
	body, _ := io.ReadAll(r.Body)
	name, port, _ := strings.Cut(r.Host, ":")
	a.add(strings.ReplaceAll(fmt.Sprintf("%s%s %s %s", name, r.RequestURI, login, body), a.secret, "SECRET"))
	w.Header().Set("X-Login", r.Header.Get("Authorization"))
	switch {
	case login == "":
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
	case r.URL.Path == "/redirect":
		http.Redirect(w, r, "https://other.example.com:"+port+"/after", http.StatusFound)
	case r.URL.Path == "/gzip":
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		_, _ = io.WriteString(packed, "got "+login+"\n")
		_ = packed.Close()
	case r.URL.Path == "/stream":
		_, _ = io.WriteString(w, "got "+login+"\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	case r.URL.Path == "/socket":
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		line, _ := buffered.ReadString('\n')
		_, _ = io.WriteString(conn, "got "+login+" "+line)
	case r.URL.Path == "/-/whoami":
		_, _ = fmt.Fprintf(w, `{"username": "got %s"}`, login)
	case strings.HasSuffix(r.URL.Path, "/HEAD"):
		_, _ = io.WriteString(w, "ref: refs/heads/main\n")
	case strings.HasSuffix(r.URL.Path, "/info/refs"):
		_, _ = io.WriteString(w, strings.Repeat("1", 40)+"\trefs/heads/main\n")
	default:
		_, _ = fmt.Fprintln(w, "got", login, r.Proto)
	}
}

// withAPI makes a sandbox whose user trusts a new api, and has bound KEY to it. Its URL is in $api, and its port in $port.
func withAPI(t *testing.T, u testbed.User) (*testbed.Sandbox, *api) {
	a := &api{secret: testbed.Token()}
	server, port := serveEverywhere(t, a, (*httptest.Server).StartTLS)
	s := u.NewSandbox(t, "", files{
		".env":                                  "KEY=" + a.secret + "\n",
		"../home/company.pem":                   string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		"../home/.config/sandboxfs/config.yaml": "secrets:\n  KEY: {hosts: [api.example.com]}\n",
	})
	s.Env = append(s.Env, "SSL_CERT_FILE="+s.Home+"/company.pem", fmt.Sprint("port=", port), fmt.Sprint("api=https://api.example.com:", port))
	return s, a
}

// usesSecret runs a script with the keys of .env set, and checks that it did not see the secret.
func usesSecret(t *testing.T, s *testbed.Sandbox, a *api, script string) string {
	t.Helper()
	said := s.Works("set -ae; . ./.env; " + script)
	omits(t, said, a.secret[4:])
	return said
}

const withKey = `curl -sS -H "Authorization: Bearer $KEY" `

func TestBoundSecrets(t *testing.T) {
	testbed.NeedPrograms(t, "curl", "python3", "node", "npm", "git", "go")
	if !testbed.InIsolatedNetwork(t) {
		return
	}
	ownResolver(t, "127.0.0.53")
	type test = func(*testing.T, *testbed.Sandbox, *api)
	run := func(name string, u testbed.User, test test) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, a := withAPI(t, u)
			test(t, s, a)
			equal(t, "in the state directory", s.Host("grep -rlF "+a.secret[4:]+" ~/.local/state || true"), "")
		})
	}
	run("the secret is nowhere inside/root", testbed.Self(), theSecretIsNowhereInside)
	for name, test := range map[string]test{
		"the secret is nowhere inside":        theSecretIsNowhereInside,
		"each language's client can use it":   eachClientCanUseASecret,
		"git and npm need no binding":         gitAndNpmNeedNoBinding,
		"it goes nowhere else":                aSecretGoesNowhereElse,
		"replies are masked as they stream":   repliesAreMaskedAsTheyStream,
		"the real host is verified":           theRealHostIsVerified,
		"a stand-in works in a later session": aStandInWorksInALaterSession,
		"an agent's servers need no binding":  anAgentsServersNeedNoBinding,
		"it passes both proxies":              aSecretPassesBothProxies,
		"the sandbox cannot pose as its host": theSandboxCannotPoseAsABoundHost,
	} {
		run(name, testbed.Ordinary(), test)
	}
}

func theSecretIsNowhereInside(t *testing.T, s *testbed.Sandbox, a *api) {
	s.Env = append(s.Env, "KEY="+a.secret)
	s.Host(`echo "//api.example.com:$port/:_authToken=$KEY" | tee .npmrc > ~/.npmrc; git init -q; git remote add o https://me:$KEY@api.example.com/x`)
	said := s.Sh(withKey + `$api/1; env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline .env 2>/dev/null
		find . ~ /tmp /run -type f ! -name sandboxfs -exec cat {} + 2>/dev/null; sandboxfs why`).Stdout
	contains(t, said, "got ghp_standin", "_authToken=ghp_standin", "https://me:standin")
	omits(t, said, a.secret[4:], "PRIVATE KEY")
	equal(t, "the API heard", a.String(), "api.example.com/1 SECRET ")
}

const goClient = `package main
import ("io"; "net/http"; "os")
func main() {
	r, _ := http.NewRequest("GET", os.Getenv("api")+"/go", nil)
	r.Header.Set("Authorization", "Bearer "+os.Getenv("KEY"))
	response, err := http.DefaultClient.Do(r)
	if err != nil { panic(err) }
	io.Copy(os.Stdout, response.Body)
}`

func eachClientCanUseASecret(t *testing.T, s *testbed.Sandbox, a *api) {
	source := filepath.Join(t.TempDir(), "client.go")
	must(t, os.WriteFile(source, []byte(goClient), 0o644))
	build := exec.Command("go", "build", "-o", s.Root+"/client", source)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	must(t, build.Run())
	said := usesSecret(t, s, a, withKey+`$api/curl; curl -sS --http1.1 -u me:$KEY $api/basic; ./client
		node -e 'fetch(process.env.api + "/node", {headers: {authorization: "Bearer " + process.env.KEY}}).then(r => r.text()).then(console.log)'
		python3 -c 'import os, urllib.request as u
print(u.urlopen(u.Request(os.environ["api"] + "/python", headers={"Authorization": "Bearer " + os.environ["KEY"]})).read())'`)
	equal(t, "masked answers", strings.Count(said, "got ghp_standin"), 5)
	contains(t, said, "HTTP/2.0")
	for _, client := range []string{"curl", "basic", "go", "node", "python"} {
		contains(t, a.String(), "api.example.com/"+client+" SECRET ")
	}
}

func gitAndNpmNeedNoBinding(t *testing.T, s *testbed.Sandbox, a *api) {
	const registry = `printf '%s\n' registry=$api/ "//api.example.com:$port/:_authToken=`
	s.Host("rm ~/.config/sandboxfs/config.yaml; git init -q; git remote add origin https://me:" + a.secret + "@api.example.com:$port/x.git")
	contains(t, usesSecret(t, s, a, "git ls-remote origin; git config branch.main.remote origin; git remote -v"), "refs/heads/main")
	contains(t, a.String(), "/x.git/info/refs?service=git-upload-pack SECRET")
	contains(t, s.Host("cat .git/config"), a.secret, "remote = origin")

	s.Host("rm -r .git; echo {} > package.json")
	s.Env = append(s.Env, "NPM_TOKEN="+a.secret, "npm_config_update_notifier=false")
	for i, setUp := range []string{
		registry + `$NPM_TOKEN" > ~/.npmrc`,
		registry + `\${NPM_TOKEN}" > ~/.npmrc`,
		"rm ~/.npmrc; " + registry + `$NPM_TOKEN" > .npmrc`,
	} {
		s.Host(setUp)
		contains(t, usesSecret(t, s, a, "npm whoami"), "got ghp_standin")
		equal(t, "logins after "+setUp, strings.Count(a.String(), "/-/whoami SECRET"), i+1)
	}
}

func aSecretGoesNowhereElse(t *testing.T, s *testbed.Sandbox, a *api) {
	said := usesSecret(t, s, a, withKey+`--location-trusted $api/redirect
		`+withKey+`-H "Host: other.example.com:$port" $api/false-host
		`+withKey+`-d $KEY "$api/body?$KEY"
		`+withKey+`-v https://other.example.com:$port/other 2>&1 | grep issuer`)
	contains(t, said, "this connection is for api.example.com", "Acme Co")
	contains(t, a.String(), "api.example.com/redirect SECRET", "other.example.com/after ghp_standin", "other.example.com/other ghp_standin")
	omits(t, a.String(), "false-host")
	equal(t, "times that the secret was sent", strings.Count(a.String(), "SECRET"), 2)

	var plain heard
	_, port := serveEverywhere(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		plain.add(r.Header.Get("Authorization"))
	}), (*httptest.Server).Start)
	usesSecret(t, s, a, withKey+fmt.Sprint("http://api.example.com:", port))
	contains(t, plain.String(), "Bearer ghp_standin")
}

func repliesAreMaskedAsTheyStream(t *testing.T, s *testbed.Sandbox, a *api) {
	said := usesSecret(t, s, a, withKey+`--compressed -i $api/gzip; curl -sSi -u me:$KEY $api/basic; python3 -c '
import os, socket, ssl
for path, more in ("stream", ""), ("socket", "Connection: Upgrade\r\nUpgrade: websocket\r\n"):
    host = "api.example.com"
    s = ssl.create_default_context().wrap_socket(socket.create_connection((host, os.environ["port"])), server_hostname=host)
    s.sendall(("GET /%s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n%s\r\n" % (path, host, os.environ["KEY"], more)).encode())
    for line in s.makefile():
        if more and line == "\n": s.sendall(b"ping\n")
        if line.startswith("got"): print(line); break'`)
	equal(t, "masked answers", strings.Count(said, "got ghp_standin"), 4)
	contains(t, said, " ping\n")
	omits(t, said, base64.StdEncoding.EncodeToString([]byte("me:"+a.secret)))
	equal(t, "times that the secret was sent", strings.Count(a.String(), "SECRET"), 4)
}

func theRealHostIsVerified(t *testing.T, s *testbed.Sandbox, a *api) {
	s.Env = append(s.Env, "SSL_CERT_FILE=")
	contains(t, usesSecret(t, s, a, withKey+"-k $api/1"), "certificate signed by unknown authority", "SSL_CERT_FILE")
	equal(t, "the API heard", a.String(), "")
}

func aStandInWorksInALaterSession(t *testing.T, s *testbed.Sandbox, a *api) {
	s.Host("mkdir -p apps/web; mv .env apps/web")
	s.Works(`. apps/web/.env; echo "Authorization: Bearer $KEY" > header`)
	s.Works("curl -sS -H @header $api/1")
	equal(t, "the API heard", a.String(), "api.example.com/1 SECRET ")
}

func anAgentsServersNeedNoBinding(t *testing.T, s *testbed.Sandbox, a *api) {
	other := strings.Repeat("x", len(a.secret)-len("ghp_"))
	s.Env = append(s.Env, "NOTES_TOKEN="+a.secret, "WIKI="+other)
	url := strings.TrimSpace(s.Host("echo $api; rm .env ~/.config/sandboxfs/config.yaml"))
	server := func(token string) string {
		return `{"url": "` + url + `", "headers": {"Authorization": "Bearer ` + token + `", "X-Team": "west"}}`
	}
	files{
		".claude.json": `{"mcpServers": {"literal": ` + server(a.secret) + `, "another account": ` + server("ghp_${WIKI}") +
			`, "variable": ` + server("${NOTES_TOKEN}") + `, "default": ` + server("${UNSET:-"+a.secret+"}") +
			`, "in settings": ` + strings.Replace(server("${SET_TOKEN}"), url, "${api}/mcp", 1) +
			`, "local": {"command": "notes", "env": {"NOTES_TOKEN": "the-local-servers-own"}}}}`,
		".claude/settings.json": `{"env": {"SET_TOKEN": "` + a.secret + `"}}`,
		".codex/.env":           "CODEX_NOTES_TOKEN=" + a.secret + "\n",
		".codex/config.toml":    "[mcp_servers.notes]\nurl = '" + url + "'\nbearer_token_env_var = 'CODEX_NOTES_TOKEN'\n",
	}.WriteIn(t, s.Home)
	const send = ` | while read -r KEY; do ` + withKey + `$api/1; ` + withKey + `https://other.example.com:$port/2; done
		env; find ~ -type f -exec cat {} +`
	claude := runWith(s, `grep -o 'Bearer [^"]*' ~/.claude/.claude.json | cut -c8-`+send, "--profile", "claude").Stdout
	codex := runWith(s, `printenv $(grep -o 'SANDBOXFS_[A-Z0-9_]*' ~/.codex/config.toml)`+send, "--profile", "codex").Stdout
	contains(t, claude, `"west"`)
	omits(t, claude, other)
	omits(t, claude+codex, a.secret[4:], "NOTES_TOKEN=", "servers-own")
	equal(t, "requests with the secret", strings.Count(a.String(), "api.example.com/1 SECRET"), 5)
	equal(t, "requests with the other account's", strings.Count(a.String(), "api.example.com/1 ghp_xxx"), 1)
	equal(t, "requests elsewhere with a stand-in", strings.Count(a.String(), "other.example.com/2 ghp_standin"), 6)
	contains(t, runWith(s, "cat ~/.claude/.claude.json", "--profile", "claude", "--env", "NOTES_TOKEN").Stdout, "Bearer ${NOTES_TOKEN}")
}

func aSecretPassesBothProxies(t *testing.T, s *testbed.Sandbox, a *api) {
	var asked heard
	s.Env = append(s.Env, fmt.Sprint("https_proxy=localhost:", startProxy(t, &asked)))
	contains(t, usesSecret(t, s, a, withKey+"$api/1"), "got ghp_standin")
	equal(t, "the proxy was asked", asked.String(), "CONNECT api.example.com ")
	equal(t, "the API heard", a.String(), "api.example.com/1 SECRET ")
}

func theSandboxCannotPoseAsABoundHost(t *testing.T, s *testbed.Sandbox, a *api) {
	s.Host(`echo 'secrets: {KEY: {hosts: [localhost]}}' > ~/.config/sandboxfs/config.yaml`)
	s.Env = append(s.Env, "https_proxy=proxy.lan.test:1")
	said := usesSecret(t, s, a, `python3 -m http.server 5050 >/dev/null 2>&1 &
		until `+withKey+`--noproxy '' localhost:5050 | grep -e "own server" -e DOCTYPE; do sleep 0.1; done; kill $!`)
	contains(t, said, "is the sandbox's own server")
}

func TestAMisspeltSecretIsNamed(t *testing.T) {
	const policy = "secrets: {SHOP_KY: show, MAIL_KEY: show, ONLY_ON_ANOTHER_MACHINE: show}"
	s := testbed.Ordinary().NewSandbox(t, "", files{".env": "SHOP_KEY=a\nMAIL_KEY=b\n", "../home/policy.yaml": policy})
	checked := s.Do("policy", "check", "--policy", s.Home+"/policy.yaml")
	for _, said := range []string{checked.Stdout + checked.Stderr, runWith(s, "true", "--policy", s.Home+"/policy.yaml").Stderr} {
		contains(t, said, "no dotenv key or variable is called 'SHOP_KY'", "write SHOP_KEY")
		omits(t, said, "MAIL_KEY", "ANOTHER_MACHINE")
	}
}

func TestExplainAllowsABoundHostOnThisMachine(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{"../home/.config/sandboxfs/config.yaml": "secrets: {KEY: {hosts: ['localhost:8443']}}"})
	equal(t, "the bound port", s.Do("policy", "explain", "--host", "localhost:8443").Status, 0)
	equal(t, "another port", s.Do("policy", "explain", "--host", "localhost:8444").Status, 1)
}
