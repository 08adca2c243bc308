package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
)

// Beneath gives the rules that can apply beneath a folder, each with only those of its paths that can.
// They are in their order, but for those that only hold, which come last.
func (s *Rules) Beneath(dir string) []Rule {
	rules := s.rulesBeneath(dir)
	if s.holding == nil {
		return rules
	}
	onlyHolding := slices.DeleteFunc(s.holding.rulesBeneath(dir), func(r Rule) bool { return r.Decides() })
	return append(rules, onlyHolding...)
}

func (s *Rules) rulesBeneath(dir string) []Rule {
	var ids []int32
	for id := range s.index.Beneath(dir) {
		ids = append(ids, id)
	}
	slices.Sort(ids)
	var rules []Rule
	var previous *Rule
	for _, id := range slices.Compact(ids) {
		c := &s.clauses[id]
		if c.rule == nil {
			continue
		}
		if c.rule != previous {
			previous = c.rule
			rules = append(rules, *c.rule)
			rules[len(rules)-1].Paths = nil
		}
		current := &rules[len(rules)-1]
		current.Paths = append(current.Paths, c.pattern)
	}
	return rules
}

// Effect says in a few words what the rule does.
func (r *Rule) Effect() string {
	var parts []string
	for _, part := range []struct {
		holds bool
		text  string
	}{
		{r.Hide, "hidden"},
		{r.Deny == groups.All, "denies everything"},
		{r.Deny != 0 && r.Deny != groups.All, "denies " + r.Deny.String()},
		{r.Ask != 0, "asks before " + r.Ask.String()},
		{r.Whitelist && r.Allow == groups.All, "allows everything"},
		{r.Whitelist && r.Allow != groups.All, "allows only " + cmp.Or(r.Allow.String(), "stat")},
		{r.Hold, "changes are held until the user accepts them"},
	} {
		if part.holds {
			parts = append(parts, part.text)
		}
	}
	return strings.Join(parts, "; ")
}
