package reference

import (
	"path"
	"slices"
	"strings"
)

// witnessDepth is how far beneath a folder something allowed is looked for.
const witnessDepth = 2

// way judges listing or making a folder, which may lead to something allowed. It
// does if a scope opens a path beneath it, or a whitelist does and no rule takes
// part of that back. It does not if no pattern that could allow anything reaches
// beneath it.
func (m *Model) way(dir string, c check) Bounds {
	own := m.may(dir, c)
	switch {
	case m.perhapsShown(dir):
		return Either("a hidden folder may lead to an exception")
	case own.MustAllow() || m.Hidden(dir):
		return own
	case m.hasWitness(dir, c):
		return Allowed
	case m.couldAllowBeneath(dir, c):
		return own.perhaps("a folder may lead to something allowed")
	}
	return own
}

func (m *Model) hasWitness(dir string, c check) bool {
	key := [2]string{dir, c.names[0]}
	if _, known := m.witnessed[key]; !known {
		m.witnessed[key] = m.opens(dir, m.beneath(dir, witnessDepth), c)
	}
	return m.witnessed[key]
}

func (m *Model) beneath(dir string, depth int) (paths []string) {
	for _, name := range m.names {
		if paths = append(paths, path.Join(dir, name)); depth > 1 {
			paths = append(paths, m.beneath(path.Join(dir, name), depth-1)...)
		}
	}
	return paths
}

func (m *Model) opens(dir string, beneath []string, c check) bool {
	allowed := func(name string) bool { return m.decide(name, c) == Allow }
	if verdict, _ := m.byRules(dir, c); verdict == Allow {
		return slices.ContainsFunc(beneath, allowed)
	}
	if slices.ContainsFunc(m.covering(dir), func(r cover) bool { return r.Final }) {
		return false
	}
	for i, r := range m.Rules {
		covered := slices.DeleteFunc(slices.Clone(beneath), func(name string) bool { return !anyMatches(m.paths[i], name) })
		whole := len(covered) > 0 && len(covered) == len(slices.DeleteFunc(covered, func(name string) bool { return !allowed(name) }))
		if c.in(r.Allow) && whole && !anyMatches(m.paths[i], dir) {
			return true
		}
	}
	return false
}

func (m *Model) couldAllowBeneath(dir string, c check) bool {
	if !m.inScope(dir, c) && !anyReaches(slices.Concat(m.scopes...), dir) {
		return false
	}
	for i, r := range m.Rules {
		if len(r.Allow)+len(r.Ask) > 0 && anyReaches(m.paths[i], dir) || anyReaches(m.except[i], dir) {
			return true
		}
	}
	verdict, _ := m.byRules(dir, c)
	return verdict != Deny || m.Default != Deny
}

// SymlinkMayStand refuses a place that a write-protecting pattern names as a folder.
func (m *Model) SymlinkMayStand(name string) Bounds {
	answer := Allowed
	for i, g := range m.Scope {
		if len(g.Names) > 0 && anyReaches(m.scopes[i], name) {
			answer = Either("a narrow scope may protect what is beneath a symlink")
		}
	}
	for i, r := range m.Rules {
		protects := r.Hide
		for _, c := range []check{creating, changing, appending} {
			opinion, has := r.opinion(c)
			protects = protects || has && opinion != Allow
		}
		for _, p := range m.paths[i] {
			names := strings.Split(p.glob, "/")
			for n := 2; protects && n <= len(names); n++ {
				switch {
				case !literal(names[n-1]) || !match(strings.Join(names[:n], "/"), prefixed(name)):
				case n < len(names) && len(r.Except) == 0 && slices.Contains(r.Deny, "mutate-content"):
					return Refused
				default:
					answer = Either("a pattern may protect what is beneath a symlink")
				}
			}
		}
	}
	return answer
}
