package guard

import (
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/guard/secrets"
	"github.com/sandboxfs/sandboxfs/policy"
)

// madeUpSecrets are where keys that protect nothing are at home, or what someone else has published.
var madeUpSecrets = []string{
	"**/.git", "**/node_modules", "**/site-packages", "**/testdata", "**/{fixtures,__fixtures__}", "**/*_test.go",
	"**/crypto/x509/platform_root_key.pem", // the one test key in Go's own source that lies elsewhere
}

// secretLeak refuses writes that bring a credential into a file.
type secretLeak struct {
	pathless
	scanner
	skipped paths
}

func newSecretLeak(s *settings) guard {
	return &secretLeak{scanner: scanner{Scanner: secrets.New(true, s.regexps("patterns"))}, skipped: s.skipped(madeUpSecrets...)}
}

func (g *secretLeak) review(a *Event) (policy.Decision, error) {
	// What was written here has been scanned on the way, and what comes from such a place has been too.
	if a.Write == nil || a.Stage == Save && !a.arrivesFrom(g.skipped) || g.skipped.has(a.Path) {
		return allow, nil
	}
	kind, err := g.firstNew(a, g.skipped)
	if kind == "" {
		return allow, err
	}
	return policy.Decision{
		Reason:      "it would bring " + withArticle(kind) + " into the file",
		Alternative: "leave the credential out, and have the program read it from its environment",
	}, nil
}

func (g *secretLeak) needs(path string) Needs {
	if g.skipped.has(path) {
		return 0
	}
	return Writes | Content
}

func (g *secretLeak) indexes() []*index.Index { return []*index.Index{g.skipped.Index} }

func (g *secretLeak) summary() string {
	return "no credential may be written into a file, except in " + g.skipped.String()
}
