package guard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/policy"
)

// DisabledKey lists, in a policy or in the user's settings, the ids of the rules that are dropped.
const DisabledKey = "disabled_rules"

const (
	maxDisabled = 1000
	maxIDBytes  = 200
)

// The ids of the guards' own rules.
const (
	scopeID          = "file_policy/scope"
	selfProtectionID = "file_policy/self_protection"
	CredentialsID    = "file_policy/sensitive_credential"
	dangerousID      = "command_policy/dangerous"
	revealingID      = "command_policy/sensitive_credential"
	argumentsID      = "command_policy/protected_path"
	blockedToolID    = "mcp_policy/blocked"
	askedToolID      = "mcp_policy/ask"
	unlistedToolID   = "mcp_policy/not_allowed"
)

// lockedIDs cannot be disabled. The first two are built in. The rest are those that agentjail locks in the Rego files that it ships.
var lockedIDs = []string{
	scopeID, selfProtectionID,
	"file_policy/agentjail_self", "file_policy/agentjail_secrets", "command_policy/no-policy-mutation", "library/no-hook-self-disable", "resolver/**",
}

// Locked reports whether disabled_rules has no effect on a rule.
func Locked(id string) bool {
	return slices.ContainsFunc(lockedIDs, func(locked string) bool { return MatchesID(locked, id) })
}

// MatchesID reports whether a pattern of disabled_rules covers an id.
func MatchesID(pattern, id string) bool {
	return pattern == id || doublestar.MatchUnvalidated(pattern, id)
}

// disabledItem is one item of disabled_rules.
type disabledItem struct {
	pattern, source string
	// fromUser marks an item from the user's settings, which a reader of the policy does not see.
	fromUser bool
	// fromOther marks an item from another policy of the stack. It drops only rules of the default preset.
	fromOther bool
}

type disabled []disabledItem

// add appends the items of a list. Each is like the given one, but for its pattern and its source.
func (d *disabled) add(list strictyaml.Value, like disabledItem) error {
	for _, item := range list.List() {
		pattern, err := item.Text()
		switch {
		case err != nil:
			return err
		case len(*d) == maxDisabled || len(pattern) > maxIDBytes:
			return item.Errorf("%s takes at most %d items, of %d bytes each; use wildcards", DisabledKey, maxDisabled, maxIDBytes)
		case !doublestar.ValidatePattern(pattern):
			return item.Errorf("bad glob %s; write a rule's id, or a pattern such as custom/*/*", quote.Single(pattern))
		}
		like.pattern = pattern
		like.source = item.Source()
		*d = append(*d, like)
	}
	return nil
}

// by gives the item that drops a rule, or nil.
func (d disabled) by(id string) *disabledItem {
	for i := range d {
		isDefaults := id == CredentialsID || strings.HasPrefix(id, policy.BuiltInPrefix)
		if id != "" && MatchesID(d[i].pattern, id) && !Locked(id) && (isDefaults || !d[i].fromOther) {
			return &d[i]
		}
	}
	return nil
}

// readDisabled merges the policies' lists and the user's. It also reads the key under config, where agentjail keeps it.
func (b *build) readDisabled() (all disabled, err error) {
	for _, p := range b.stack {
		sections := slices.Clone(p.Disabled)
		for _, section := range p.Config {
			section.Value = section.Value.Field(DisabledKey)
			sections = append(sections, section)
		}
		for _, section := range sections {
			if section.Value.List() == nil {
				continue
			}
			if err := cmp.Or(section.Loosens(section.Value, "disables rules"), all.add(section.Value, disabledItem{fromOther: p != b.policy})); err != nil {
				return nil, err
			}
		}
	}
	err = all.add(b.session.User.Config.Field(DisabledKey), disabledItem{fromUser: true})
	return all, err
}

// NamedRule is a rule that has an id.
type NamedRule struct {
	ID, Source string
	// DisabledAt is the place that disables it, or "".
	DisabledAt string
}

// recordRule adds a rule's id to the pipeline's named rules, and reports whether the rule is enabled.
// It leaves a note if the user's settings disable the rule, or if an attempt to disable it has no effect.
func (b *build) recordRule(id, source string) bool {
	rule := NamedRule{ID: id, Source: source}
	by := b.disabled.by(id)
	if id == "" || b.seen[id] {
		return by == nil
	}
	if by != nil {
		rule.DisabledAt = by.source
		if by.fromUser {
			b.notes = append(b.notes, fmt.Sprintf("%s disables the rule %s", by.source, quote.Single(id)))
		}
	} else if i := slices.IndexFunc(b.disabled, func(d disabledItem) bool { return d.pattern == id }); i >= 0 {
		b.notes = append(b.notes, fmt.Sprintf("%s: the rule %s is locked, so it stays in force", b.disabled[i].source, quote.Single(id)))
	}
	if b.seen == nil {
		b.seen = map[string]bool{}
	}
	b.seen[id] = true
	b.named = append(b.named, rule)
	return by == nil
}

// NamedRules gives the rules that have ids, the disabled ones too.
func (p *Pipeline) NamedRules() []NamedRule { return p.named }

// Notes are what the operator should be told on loading.
func (p *Pipeline) Notes() []string { return p.notes }
