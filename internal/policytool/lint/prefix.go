package lint

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/policy"
)

// misspeltPrefix warns about a pattern whose first component was meant to be the root: a typo for "sandbox", or the
// root's real name. Such a component is read as a folder, which the root does not have.
func (l *linter) misspeltPrefix(rule *policy.Rule) []Finding {
	for _, p := range slices.Concat(rule.Paths, rule.Except) {
		first, _, _ := strings.Cut(p.Lead(), "/")
		rest, more := strings.CutPrefix(p.String(), "sandbox/"+first+"/")
		if !more {
			continue
		}
		meansRoot := strictyaml.Near(first, "sandbox") || first == filepath.Base(l.Root)
		if !meansRoot {
			continue
		}
		meant, err := index.Parse("sandbox/" + rest)
		if exists, _ := l.look(first); exists || err != nil {
			continue
		}
		if example := l.exampleOf(&meant[0]); !matches(&p, example) {
			return []Finding{l.warning("misspelt-prefix", rule, example, firstOp(rule), "write "+quote.Single(meant[0].FromRoot()),
				"%s names a folder %s, which the root does not have; a pattern starts inside the root",
				quote.Single(first+"/"+rest), quote.Single(first))}
		}
	}
	return nil
}
