package guard

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/policy"
)

// pathAllowlist refuses paths that are off the list for their operation. Where there is no list it allows.
type pathAllowlist struct{ read, write, patch *allowlist }

type allowlist struct {
	*policy.Rules
	refusal policy.Decision
}

// allowlistEffects stand in for the effect of a list's rule, which allows everything but is asked about only some operations.
var allowlistEffects = map[string]string{
	onList + "read":  "nothing else can be read or searched",
	onList + "write": "nothing else can be made, moved or deleted",
	onList + "patch": "nothing else can be edited",
}

const onList = "on the allowlist for "

func newPathAllowlist(s *settings) guard {
	list := func(key string) *allowlist {
		given := s.all(key)
		if given == nil {
			return nil
		}
		patterns, source := s.patterns(given...), given[len(given)-1].Source()
		rule := policy.Rule{Paths: patterns, Whitelist: true, Allow: groups.All, Source: source, Reason: onList + key}
		return &allowlist{policy.Compile([]policy.Rule{rule}, policy.Deny), policy.Decision{
			Source: source, Reason: "it is not on the allowlist for " + key + ", which has " + paths{patterns: patterns}.String(),
		}}
	}
	g := &pathAllowlist{list("read"), list("write"), list("patch")}
	if g.patch == nil {
		g.patch = g.write
	}
	s.need(g.read != nil || g.patch != nil, "a list for read, write or patch")
	return g
}

func (g *pathAllowlist) check(c policy.Check) policy.Decision {
	list := g.read
	if c.Op == groups.Edit || c.Op == groups.Append {
		list = g.patch
	} else if c.Op.Changes() {
		list = g.write
	}
	if list == nil || list.Decide(c).Verdict == policy.Allow {
		return allow
	}
	return list.refusal
}

// effect is what the rule of one of the lists does.
func (g *pathAllowlist) effect(rule *policy.Rule) string {
	if g.patch == g.write && rule.Reason == onList+"write" {
		return "nothing else can be changed"
	}
	return allowlistEffects[rule.Reason]
}

func (g *pathAllowlist) patterns() (all []*policy.Rules) {
	for _, list := range slices.Compact([]*allowlist{g.read, g.write, g.patch}) {
		if list != nil {
			all = append(all, list.Rules)
		}
	}
	return all
}
