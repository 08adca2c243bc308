package guard

import (
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/policy"
)

// Holding gives the rules that hold path.
func (p *Pipeline) Holding(path string) (found []*policy.Rule) {
	for _, rules := range p.holdable {
		found = rules.Holding(path, found)
	}
	return found
}

// HoldingThrough gives the rules that hold something beneath path, and spell out path's last name.
func (p *Pipeline) HoldingThrough(path string) (found []*policy.Rule) {
	for _, rules := range p.holdable {
		found = rules.HoldingThrough(path, found)
	}
	return found
}

// HasUsersHolds reports whether a rule that is not built in holds anything.
func (p *Pipeline) HasUsersHolds() bool {
	return slices.ContainsFunc(p.holdable, func(rules *policy.Rules) bool {
		return slices.ContainsFunc(rules.Beneath("."), func(r policy.Rule) bool { return r.Hold && !IsBuiltIn(&r) })
	})
}

// IsBuiltIn reports whether a rule is the default preset's, or sandboxfs's own.
func IsBuiltIn(rule *policy.Rule) bool {
	return strings.HasPrefix(rule.ID, policy.BuiltInPrefix) || rule.ID == selfProtectionID
}
