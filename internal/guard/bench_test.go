package guard

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/policy"
)

// mixedRules is the default preset with n rules of the kinds that a large repository has.
func mixedRules(n int) string {
	kinds := []string{
		`{path: "services/svc%d/**", deny: [delete]}`,
		`{path: "services/svc%d/config/*.yaml", allow: [read, search]}`,
		`{path: "**/*.ext%d", deny: [mutate-content]}`,
		`{path: "**/secret%d.json", deny: [read, search], final: true}`,
		`{path: "docs/team%d/**/*.md", allow: [read, search, mutate-content]}`,
		`{path: "data/set%d", except: "**/README.md", deny: [mutate-content, mutate-structure]}`,
		`{path: "**/backup-%d-*", ask: [delete]}`,
		`{path: "vendor/*/pkg%d/{src,lib}/**", deny: [write]}`,
		`{path: "private/user%d", hide: true}`,
		`{path: "**/m%d_*.generated.go", deny: [edit]}`,
	}
	var text strings.Builder
	text.WriteString("extends: default\nrules:\n")
	for i := range n {
		fmt.Fprintf(&text, "- "+kinds[i%len(kinds)]+"\n", i)
	}
	return text.String()
}

var allowedChecks = []policy.Check{
	{Path: "README.md", Op: groups.Read},
	{Path: "services/svc0/internal/handler/user.go", Op: groups.Edit},
	{Path: "services/svc1/config/production.yaml", Op: groups.Read},
	{Path: "docs/team4/guides/setup.md", Op: groups.Create},
	{Path: "node_modules/@babel/core/lib/config/files/index.js", Op: groups.Read},
	{Path: ".git/objects/3f/9a1c0e5b7d2f4a6c8e0b1d3f5a7c9e1b3d5f70", Op: groups.Create},
	{Path: "src/components", Op: groups.List, Dir: true},
	{Path: "api/v1/types.generated.go", Op: groups.Stat},
}

func BenchmarkDecide(b *testing.B) {
	for _, n := range []int{10, 1000, 10_000} {
		b.Run(fmt.Sprintf("rules=%d", n), func(b *testing.B) {
			p := newRoot(b, ".git/HEAD", "").compile(mixedRules(n), Session{})
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if d := p.Decide(allowedChecks[i%len(allowedChecks)]); !d.Allowed() {
					b.Fatal(d.Reason)
				}
			}
		})
	}
}

func TestAnAllowDoesNotAllocate(t *testing.T) {
	for _, scope := range [][]string{nil, {"elsewhere", "**:delete", "**"}} {
		p := newRoot(t, ".git/HEAD", "").compile(mixedRules(1000), Session{Scope: scope})
		for _, c := range allowedChecks {
			if c.Dir && scope != nil {
				continue // a grant that refuses a folder looks for a way through it
			}
			var d policy.Decision
			if n := testing.AllocsPerRun(20, func() { d = p.Decide(c) }); n != 0 || !d.Allowed() {
				t.Errorf("scope %q, %s: %v with %v allocations, want allow with none", scope, c.Path, d.Verdict, n)
			}
		}
	}
}
