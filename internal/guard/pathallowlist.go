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
	// effect stands in for that of the list's rule, which allows everything but is asked about only some operations.
	effect string
}

func newPathAllowlist(s *settings) guard {
	list := func(key, effect string) *allowlist {
		given := s.all(key)
		if given == nil {
			return nil
		}
		patterns, source := s.patterns(given...), given[len(given)-1].Source()
		rule := policy.Rule{Paths: patterns, Whitelist: true, Allow: groups.All, Source: source, Reason: "on the allowlist for " + key}
		return &allowlist{policy.Compile([]policy.Rule{rule}, policy.Deny), policy.Decision{
			Source: source, Reason: "it is not on the allowlist for " + key + ", which has " + paths{patterns: patterns}.String(),
		}, effect}
	}
	g := &pathAllowlist{
		list("read", "nothing else can be read or searched"),
		list("write", "nothing else can be made, moved or deleted"),
		list("patch", "nothing else can be edited"),
	}
	if g.patch == nil && g.write != nil {
		g.patch, g.write.effect = g.write, "nothing else can be changed"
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

// listOf gives the list that some of the guard's patterns belong to.
func (g *pathAllowlist) listOf(rules *policy.Rules) *allowlist {
	lists := []*allowlist{g.read, g.write, g.patch}
	return lists[slices.IndexFunc(lists, func(list *allowlist) bool { return list != nil && list.Rules == rules })]
}

func (g *pathAllowlist) patterns() (all []*policy.Rules) {
	for _, list := range slices.Compact([]*allowlist{g.read, g.write, g.patch}) {
		if list != nil {
			all = append(all, list.Rules)
		}
	}
	return all
}
