package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// gap is an operation that gets round the refusal of another.
type gap struct {
	check         string
	guarded, open groups.Op
	outcome       string
}

var gaps = []gap{
	{"write-without-delete", groups.Edit, groups.Delete, "a file can be removed"},
	{"write-without-move", groups.Edit, groups.Move, "a file can be moved out and changed there"},
	{"write-without-append", groups.Edit, groups.Append, "a file can be appended to with >>"},
	{"delete-without-move", groups.Delete, groups.Move, "a file can be moved out and removed there"},
}

// wayRound warns about a deny or an ask that leaves an obvious way round. It gives one warning, with a line that closes every gap.
func (l *linter) wayRound(rule *policy.Rule) []Finding {
	for i := range rule.Paths {
		p := &rule.Paths[i]
		example := l.exampleOf(p)
		open := l.openGaps(rule, p)
		if len(open) == 0 {
			continue
		}
		subject := l.patternsWithGaps(rule, open)
		if rule.Whitelist {
			return []Finding{l.warning(open[0].check, rule, example, groups.Delete, "allow mutate-content too, or take delete out",
				"the rule on %s refuses changes, but %s", subject, open[0].outcome)}
		}
		verdict, _ := rule.Opinion(open[0].guarded)
		names := rule.Deny
		if verdict == policy.Ask {
			names = rule.Ask
		}
		wanted := names
		var outcomes []string
		for _, g := range open {
			if wanted&g.open.Names() == 0 {
				wanted |= groups.Of(g.open.Tool())
				outcomes = append(outcomes, g.outcome)
			}
		}
		if open[0].guarded == groups.Edit && names&groups.Of("write", "mutate-content") != 0 {
			wanted = names&groups.Of("read", "inspect", "search", "list_dir", "glob", "grep") | groups.Of("change")
		}
		return []Finding{l.warning(open[0].check, rule, example, open[0].open, fmt.Sprintf("write %s: [%s]", verdict, wanted),
			"the rule on %s has %s: [%s], but %s", subject, verdict, names, strings.Join(outcomes, ", and "))}
	}
	return nil
}

func (l *linter) openGaps(rule *policy.Rule, p *index.Pattern) []gap {
	example := l.exampleOf(p)
	return slices.DeleteFunc(slices.Clone(gaps), func(g gap) bool { return !l.isOpen(rule, example, g) })
}

// patternsWithGaps names those of the rule's patterns that have just these gaps.
func (l *linter) patternsWithGaps(rule *policy.Rule, open []gap) string {
	const shown = 5
	var texts []string
	for i := range rule.Paths {
		if p := &rule.Paths[i]; slices.Equal(l.openGaps(rule, p), open) {
			texts = append(texts, quote.Single(p.Written()))
		}
	}
	texts = slices.Compact(texts)
	if more := len(texts) - shown; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(texts[:shown], ", "), more)
	}
	return strings.Join(texts, ", ")
}

// isOpen reports whether the rule guards a path against the one operation of a gap, while the other is allowed without being meant to.
func (l *linter) isOpen(rule *policy.Rule, path string, g gap) bool {
	// A whitelist's author has chosen what it allows. Only delete is a trap there, since tar and git remove a file to replace it.
	if rule.Whitelist && g.open != groups.Delete || (rule.Deny|rule.Ask)&g.guarded.Names() == 0 && !rule.Whitelist {
		return false
	}
	guarded := l.decide(path, g.guarded)
	if guarded.Allowed() || !decidedBy(guarded, rule) || l.decide(path, g.open).Verdict != policy.Allow {
		return false
	}
	// A move helps only if there is somewhere to go.
	return g.open != groups.Move || l.decide(vfs.Join(l.Start, vfs.UnmatchedName), g.guarded).Verdict == policy.Allow
}

// copyOnly warns about a rule that denies copying a file that can still be read.
func (l *linter) copyOnly(rule *policy.Rule) []Finding {
	if rule.Deny&groups.Of("copy") == 0 {
		return nil
	}
	i := slices.IndexFunc(rule.Paths, func(p index.Pattern) bool {
		return l.isOpen(rule, l.exampleOf(&p), gap{guarded: groups.Copy, open: groups.Read})
	})
	if i < 0 {
		return nil
	}
	return []Finding{l.warning("deny-copy", rule, l.exampleOf(&rule.Paths[i]), groups.Read, "deny read to keep the content in",
		"denying copy on %s is only a tripwire, since a program can read a file and write another", quote.Single(rule.Paths[i].Written()))}
}
