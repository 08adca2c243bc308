package lint

import (
	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/policy"
)

// writeWithoutDelete warns about a rule that denies changing a file while deleting it is still allowed.
func (l *linter) writeWithoutDelete(rule *policy.Rule) []Finding {
	pattern, example, found := l.findGap(rule, groups.Edit, groups.Delete)
	if !found {
		return nil
	}
	outcome := "a tool that replaces a file, such as tar, removes it and then fails"
	if l.decide(example, groups.Create).Verdict == policy.Allow {
		outcome = "a file can be removed and made anew"
	}
	return []Finding{l.warning("write-without-delete", rule, example, groups.Delete, "deny mutate-structure too, or at least delete",
		"%s refuses changes but not delete, so %s", quote.Single(pattern), outcome)}
}

// copyOnly warns about a rule that denies copying a file that can still be read.
func (l *linter) copyOnly(rule *policy.Rule) []Finding {
	pattern, example, found := l.findGap(rule, groups.Copy, groups.Read)
	if !found || rule.Deny&groups.Of("copy") == 0 {
		return nil
	}
	return []Finding{l.warning("deny-copy", rule, example, groups.Read, "deny read to keep the content in",
		"denying copy on %s is only a tripwire, since a program can read a file and write another", quote.Single(pattern))}
}

// findGap looks for a path on which the rule refuses one operation while another is allowed.
func (l *linter) findGap(rule *policy.Rule, refused, open groups.Op) (pattern, example string, found bool) {
	if verdict, has := rule.Opinion(refused); !has || verdict != policy.Deny {
		return "", "", false
	}
	for i := range rule.Paths {
		example := l.exampleOf(&rule.Paths[i])
		d := l.decide(example, refused)
		refusedByRule := d.Verdict == policy.Deny && decidedBy(d, rule)
		if refusedByRule && l.decide(example, open).Verdict == policy.Allow {
			return d.Rule, example, true
		}
	}
	return "", "", false
}
