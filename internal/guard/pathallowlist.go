package guard

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/policy"
)

func init() {
	register(kind{
		name:  "path-allowlist",
		order: 20,
		keys:  []string{"read", "write", "patch"},
		build: newPathAllowlist,
	})
}

// pathAllowlist refuses paths that are off the list for their operation. Where there is no list it allows.
type pathAllowlist struct{ read, write, patch *allowlist }

func (g *pathAllowlist) info() info {
	return info{effect: g.effect}
}

type allowlist struct {
	*policy.Rules
	refusal policy.Decision
	// effect describes the list. Its rule's own description would mislead: the rule allows every operation, but is asked about only some.
	effect string
}

func newPathAllowlist(s *settings) guard {
	g := &pathAllowlist{
		read:  readAllowlist(s, "read", "nothing else can be read or searched"),
		write: readAllowlist(s, "write", "nothing else can be made, moved or deleted"),
		patch: readAllowlist(s, "patch", "nothing else can be edited"),
	}
	if g.patch == nil && g.write != nil {
		g.patch = g.write
		g.write.effect = "nothing else can be changed"
	}
	s.need(g.read != nil || g.patch != nil, "a list for read, write or patch")
	return g
}

// readAllowlist returns nil if no policy file gives the key.
func readAllowlist(s *settings, key, effect string) *allowlist {
	given := s.all(key)
	if given == nil {
		return nil
	}
	patterns := s.patterns(given...)
	source := given[len(given)-1].Source()
	rule := policy.Rule{Paths: patterns, Whitelist: true, Allow: groups.All, Source: source, Reason: "on the allowlist for " + key}
	reason := "it is not on the allowlist for " + key + ", which has " + paths{patterns: patterns}.String()
	return &allowlist{
		Rules:   policy.Compile([]policy.Rule{rule}, policy.Deny),
		refusal: policy.Decision{Source: source, Reason: reason},
		effect:  effect,
	}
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

// effect describes the list that rules belongs to.
func (g *pathAllowlist) effect(rules *policy.Rules) string {
	lists := []*allowlist{g.read, g.write, g.patch}
	i := slices.IndexFunc(lists, func(list *allowlist) bool { return list != nil && list.Rules == rules })
	return lists[i].effect
}

func (g *pathAllowlist) patterns() (all []*policy.Rules) {
	for _, list := range slices.Compact([]*allowlist{g.read, g.write, g.patch}) {
		if list != nil {
			all = append(all, list.Rules)
		}
	}
	return all
}
