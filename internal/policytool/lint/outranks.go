package lint

import (
	"iter"
	"slices"
	"sort"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/miswritten"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Thousands of allows can each overlap thousands of denies. maxOutranked bounds the warnings for one rule, and
// maxOverlaps the overlaps that are tried for one of its patterns.
const (
	maxOutranked = 3
	maxOverlaps  = 32
)

// outranksDeny warns about each deny that the rule's allow overrides by being more specific.
func (l *linter) outranksDeny(rule *policy.Rule) (found []Finding) {
	if rule.Allow == 0 {
		return nil
	}
	var reported []*policy.Rule
	for i := range rule.Paths {
		p := &rule.Paths[i]
		tries := 0
		for deny := range l.deniesNear(leadOf(p), p.Specificity()) {
			example, overlaps := p.Overlap(deny.pattern)
			if !overlaps || slices.Contains(reported, deny.Rule) {
				continue
			}
			if f, ok := l.outranked(rule, p, deny, example); ok {
				found = append(found, f)
				reported = append(reported, deny.Rule)
			}
			if len(found) == maxOutranked {
				return found
			}
			tries++
			if tries == maxOverlaps {
				break
			}
		}
	}
	return found
}

// carvesOut reports whether an allow lies wholly within a denied folder or kind of
// path, and so was probably written as its exception. A deny with **/ in it is meant to hold at every depth.
func carvesOut(allow, deny *index.Pattern) bool {
	return !strings.Contains(deny.String(), "/**/") && deny.Covers(*allow)
}

// deniesNear yields the less specific denies whose lead is equal to, beneath or above lead. No other deny can overlap a
// pattern with that lead.
func (l *linter) deniesNear(lead string, specificity int) iter.Seq[*clause] {
	return func(yield func(*clause) bool) {
		for end := len(lead); end >= 0; end-- {
			dir := lead[:end]
			if end > 0 && lead[end-1] != '/' {
				continue
			}
			first := sort.Search(len(l.denies), func(i int) bool { return l.denies[i].lead >= dir })
			rest := l.denies[first:]
			count := sort.Search(len(rest), func(i int) bool {
				if dir == lead {
					return !strings.HasPrefix(rest[i].lead, dir) // include the denies beneath lead
				}
				return rest[i].lead != dir
			})
			for i := range rest[:count] {
				if rest[i].specificity < specificity && !yield(&rest[i]) {
					return
				}
			}
		}
	}
}

// outranked confirms that the allow wins on a path that the deny covers.
func (l *linter) outranked(rule *policy.Rule, p *index.Pattern, deny *clause, example string) (Finding, bool) {
	ops := slices.DeleteFunc(slices.Clone(operations), func(op groups.Op) bool {
		mine, _ := rule.Opinion(op)
		return mine != policy.Allow || deny.Deny&op.DeniedBy() == 0
	})
	// If the two cover the same paths, neverWins reports the deny.
	if len(ops) == 0 || carvesOut(p, deny.pattern) && p.Covers(*deny.pattern) {
		return Finding{}, false
	}
	if !l.plausible(example) {
		example, _ = deny.pattern.Overlap(p)
	}
	if !l.plausible(example) || !matches(deny.pattern, example) || l.excepted(deny.Rule, example) {
		return Finding{}, false
	}
	for _, op := range ops {
		if d := l.decide(example, op); !d.Allowed() || !decidedBy(d, rule) {
			continue
		}
		f := l.warning("allow-outranks-deny", rule, example, op,
			"add final: true to the deny; or, if this is meant, put these paths under its except",
			"the allow on %s is more specific than the deny on %s (%s), and wins where both match",
			quote.Single(p.Written()), quote.Single(deny.pattern.Written()), quote.Name(deny.Source))
		if carvesOut(p, deny.pattern) {
			f.Severity = Note
			f.Fix = quote.Text("if this is meant, add except: " + miswritten.AsYAML([]string{p.Written()}) + " to the deny; if not, add final: true")
		}
		return f, true
	}
	return Finding{}, false
}
