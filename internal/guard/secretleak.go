package guard

import (
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/guard/secrets"
	"github.com/sandboxfs/sandboxfs/policy"
)

func init() {
	register(kind{
		name:  "secret-leak",
		order: 130,
		keys:  []string{"patterns", "skip_paths", "additional_skip_paths"},
		build: newSecretLeak,
	})
}

// defaultSecretSkips are the paths that usually hold test keys, or keys that someone else has already published.
var defaultSecretSkips = []string{
	"**/.git", "**/node_modules", "**/site-packages", "**/testdata", "**/{fixtures,__fixtures__}", "**/*_test.go",
	"**/crypto/x509/platform_root_key.pem", // the one test key in Go's own source that lies elsewhere
}

// secretLeak refuses writes that bring a credential into a file.
type secretLeak struct {
	baseReviewer
	scanner
	skipped paths
}

func (g *secretLeak) info() info {
	return info{reviewer: g, inspectsIO: true, judgesContent: true, summary: g.summary}
}

func newSecretLeak(s *settings) guard {
	return &secretLeak{
		scanner: scanner{Scanner: secrets.New(withBuiltin, s.regexps("patterns"))},
		skipped: s.skipped(defaultSecretSkips...),
	}
}

func (g *secretLeak) review(a *Event) (policy.Decision, error) {
	if a.Write == nil || g.skipped.has(a.Path) {
		return allow, nil
	}
	// Each write has been scanned already, so a save needs a scan only if a rename brings content that has not.
	if a.Stage == Save && !a.arrivesFrom(g.skipped) {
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
