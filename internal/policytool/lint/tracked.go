package lint

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Tracked gives the findings that need git's index: unreadable files that git has a copy of, and policies of subfolders.
func Tracked(root string, pipeline *guard.Pipeline) []Finding {
	paths, err := gitrepo.Tracked(root)
	if err != nil {
		return []Finding{{Severity: Warning, Check: "tracked-unreadable", Message: quote.Text(err.Error()), Fix: "see whether git status works there"}}
	}
	return append(unreadable(paths, pipeline), policiesBelow(root, paths, pipeline)...)
}

// policiesBelow gives one note on the subfolders' own policy files that are not loaded.
func policiesBelow(root string, paths []string, pipeline *guard.Pipeline) []Finding {
	const shown = 3
	loaded, _ := pipeline.Sources()
	var ignored []string
	for _, path := range paths {
		if strings.HasSuffix(path, "/"+policy.RootFile) && !slices.Contains(loaded, filepath.Join(root, path)) {
			ignored = append(ignored, path)
		}
	}
	if ignored == nil {
		return nil
	}
	return []Finding{{
		Severity: Note, Check: "policy-below",
		Message: quote.Text("a subfolder's policy applies only to a session that starts there, and not to this one: " + quote.List(ignored, shown)),
		Fix:     "start in that folder, or put its rules in the root's " + policy.RootFile + ", with their paths from the root",
	}}
}

// unreadable warns about files that the policy makes unreadable but that git holds a copy of, with one warning for each
// rule. There is no warning if git's objects are unreadable too.
func unreadable(paths []string, pipeline *guard.Pipeline) []Finding {
	read := func(path string) policy.Decision {
		return pipeline.Decide(policy.Check{Path: path, Op: groups.Read, IsPublic: true})
	}
	if read(".git/objects/pack/example").Verdict == policy.Deny {
		return nil
	}
	type cause struct{ guard, source string }
	var causes []cause
	refused := map[cause][]string{}
	for _, path := range paths {
		if d := read(path); d.Verdict == policy.Deny {
			c := cause{d.Guard, d.Source}
			refused[c] = append(refused[c], path)
			if len(refused[c]) == 1 {
				causes = append(causes, c)
			}
		}
	}
	var found []Finding
	for _, c := range causes {
		first := refused[c][0]
		files := quote.Single(refused[c][0])
		if more := len(refused[c]) - 1; more > 0 {
			files += fmt.Sprintf(" and %d more", more)
		}
		found = append(found, Finding{
			Severity: Warning, Check: "tracked-unreadable", Source: quote.Text(c.source),
			Message: quote.Text("git tracks " + files + ", which cannot be read; git show still gives what git has stored"),
			Example: quote.Text(first), Tool: groups.Read.Tool(), Verdict: policy.Deny.String(),
			Fix: "take a secret out of git and its history, and replace it; let anything else be read",
		})
	}
	return found
}
