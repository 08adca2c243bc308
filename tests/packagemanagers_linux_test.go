package tests

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// startRegistry serves one package, "greeting", to npm's, Python's and Maven's clients.
func startRegistry(t *testing.T) *httptest.Server {
	t.Helper()
	pages := map[string]string{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, found := pages[r.URL.Path]
		if !found {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write([]byte(page))
	}))
	t.Cleanup(server.Close)

	tarball := npmTarball(t, files{"package.json": `{"name":"greeting","version":"1.0.0"}`, "index.js": `console.log("hello")`})
	sum := sha512.Sum512([]byte(tarball))
	pages["/npm/greeting/-/greeting-1.0.0.tgz"] = tarball
	pages["/npm/greeting"] = fmt.Sprintf(`{"name":"greeting","dist-tags":{"latest":"1.0.0"},"time":{"1.0.0":"2020-01-01T00:00:00Z"},
		"versions":{"1.0.0":{"name":"greeting","version":"1.0.0",
		"dist":{"tarball":"%s/npm/greeting/-/greeting-1.0.0.tgz","integrity":"sha512-%s"}}}}`,
		server.URL, base64.StdEncoding.EncodeToString(sum[:]))

	const wheel = "greeting-1.0-py3-none-any.whl"
	pages["/python/greeting/"] = `<!DOCTYPE html><a href="` + wheel + `">` + wheel + `</a>`
	pages["/python/greeting/"+wheel] = zipArchive(t, files{
		"greeting.py":                     `print("hello")`,
		"greeting-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n",
		"greeting-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"greeting-1.0.dist-info/RECORD":   "",
	})

	pages["/maven/example/greeting/1/greeting-1.pom"] = pom("<packaging>pom</packaging>" + greetingCoordinates)
	return server
}

const greetingCoordinates = "<groupId>example</groupId><artifactId>greeting</artifactId><version>1</version>"

func pom(body string) string {
	return "<project><modelVersion>4.0.0</modelVersion>" + body + "</project>"
}

func npmTarball(t *testing.T, content files) string {
	t.Helper()
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for name, text := range content {
		must(t, archive.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o644, Size: int64(len(text))}))
		_, err := archive.Write([]byte(text))
		must(t, err)
	}
	must(t, archive.Close())
	must(t, compressor.Close())
	return packed.String()
}

func zipArchive(t *testing.T, content files) string {
	t.Helper()
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, text := range content {
		member, err := archive.Create(name)
		must(t, err)
		_, err = member.Write([]byte(text))
		must(t, err)
	}
	must(t, archive.Close())
	return packed.String()
}

// Each tool finds the registry through the sandbox's copy of the user's settings.
func TestSlowAPackageInstalledInsideIsGoodOutside(t *testing.T) {
	const nodeUse = `node -e 'require("greeting")'`
	nodeProject := files{"home/.npmrc": "registry=REGISTRY/npm/\n", "root/package.json": "{}", "second/package.json": "{}"}
	for tool, c := range map[string]struct {
		content             files
		install, use, again string
	}{
		"pnpm": {nodeProject, "pnpm add greeting", nodeUse, "pnpm install --frozen-lockfile; pnpm remove greeting"},
		"bun":  {nodeProject, "bun add greeting", nodeUse, "bun install --frozen-lockfile; bun remove greeting"},
		"uv": {
			files{"home/.config/uv/uv.toml": "index-url = 'REGISTRY/python/'\n", "second/": ""},
			"uv venv; uv pip install greeting", ".venv/bin/python -c 'import greeting'", "uv pip uninstall greeting",
		},
	} {
		for _, cache := range []string{"cold", "warm"} {
			t.Run(tool+"/"+cache, func(t *testing.T) {
				testbed.NeedPrograms(t, tool, "node", "python3")
				registry := startRegistry(t)
				content := files{}
				for name, text := range c.content {
					content[name] = strings.ReplaceAll(text, "REGISTRY", registry.URL)
				}
				s := onLaptop(t, testbed.Ordinary(), content)
				if cache == "warm" {
					s.Host("cd ../second; " + c.install)
				}
				s.Works(c.install)
				equal(t, "inside", s.Works(c.use), "hello\n")
				s.Lacks(".pnpm-store")
				s.Host("sandboxfs home --reset")
				equal(t, "outside", s.Host(c.use), "hello\n")
				s.Host(c.again)
			})
		}
	}
}

// Java reads the home directory from /etc/passwd, and ignores $HOME.
func TestSlowMavenFetchesIntoThePrivateHome(t *testing.T) {
	testbed.NeedPrograms(t, "mvn")
	registry := startRegistry(t)
	s := onLaptop(t, testbed.Ordinary(), files{
		"passwd":       fmt.Sprintf("pat:x:%d:%d::/srv/home:/bin/sh\n", testbed.Ordinary().UID, testbed.Ordinary().GID),
		"root/pom.xml": pom("<parent>" + greetingCoordinates + "<relativePath/></parent><artifactId>app</artifactId>"),
		"home/.m2/settings.xml": "<settings><mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>" + registry.URL +
			"/maven</url></mirror></mirrors></settings>",
		"home/.m2/repository/": "",
	})
	mountOn(t, "/srv/passwd", "/etc/passwd", "", unix.MS_BIND, "")
	defer untouched(t, "/srv/home/.m2")()
	s.Works("mvn --batch-mode validate; test -s ~/.m2/repository/example/greeting/1/greeting-1.pom")
	registry.Close()
	s.Works("mvn --batch-mode --offline validate")
}
