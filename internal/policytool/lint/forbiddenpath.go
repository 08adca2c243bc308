package lint

import (
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/policy"
)

// forbiddenList is one list of patterns of the forbidden_path guard, as the rule that would do the same.
type forbiddenList struct {
	key  string
	rule policy.Rule
}

func forbiddenPatterns(stack policy.Stack) (lists []forbiddenList) {
	for _, p := range stack {
		for _, section := range p.Guards {
			settings := section.Value.Field(guard.ForbiddenPathName)
			for _, key := range []string{"patterns", "additional_patterns"} {
				v := settings.Field(key)
				if v.Empty() {
					continue
				}
				// The guard has read both lists without an error.
				paths, _ := v.Anywhere().Patterns(new(strictyaml.PatternBudget))
				except, _ := settings.Field("exceptions").Patterns(new(strictyaml.PatternBudget))
				rule := policy.Rule{Paths: paths, Except: except, Deny: groups.All, Source: v.Source(), Base: p.Start}
				lists = append(lists, forbiddenList{key: key, rule: rule})
			}
		}
	}
	return lists
}

// forbiddenMissesTarget is missesTarget for such a list. Its patterns cover what lies beneath a match too.
func (l *linter) forbiddenMissesTarget(list forbiddenList) []Finding {
	found := l.missesTarget(&list.rule)
	for i := range found {
		if meant, isLine := strings.CutPrefix(string(found[i].Fix), writePath); isLine {
			found[i].Fix = quote.Text("under " + list.key + ", write " + meant)
		}
	}
	return found
}
