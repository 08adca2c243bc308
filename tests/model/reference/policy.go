package reference

import (
	"path"
	"slices"
)

// Rule is a rule as it is written.
type Rule struct {
	Path, Except, Allow, Ask, Deny []string
	Hide, Final                    bool
}

// Grant is one --scope. With no names it grants all.
type Grant struct {
	Pattern string
	Names   []string
}

// PolicySpec are what a session is started with.
type PolicySpec struct {
	Default Verdict
	Rules   []Rule
	Scope   []Grant
	// BlockedTools is the block list of the tool_access guard.
	BlockedTools []string
	// SecretLeak turns the secret_leak guard on.
	SecretLeak bool
}

// EnforcedUnderAudit is the part of the terms that --audit-only still enforces: the scope and the hidden paths.
func (p PolicySpec) EnforcedUnderAudit() PolicySpec {
	enforced := PolicySpec{Default: Allow, Scope: p.Scope}
	for _, r := range p.Rules {
		if r.Hide {
			enforced.Rules = append(enforced.Rules, Rule{Path: r.Path, Except: r.Except, Hide: true})
		}
	}
	return enforced
}

// Model answers for one set of terms.
type Model struct {
	PolicySpec
	// names are what witnesses are spelled with; see way.
	names                 []string
	paths, except, scopes [][]pattern
	covers                map[string][]cover
	witnessed             map[[2]string]bool
}

// New models terms. names must hold a match for every name in their patterns.
func New(terms PolicySpec, names []string) *Model {
	if len(terms.BlockedTools) > 0 {
		// tool_access refuses on every path, and no rule undoes that. So does a final rule.
		terms.Rules = append(slices.Clone(terms.Rules), Rule{Path: []string{"**"}, Deny: terms.BlockedTools, Final: true})
	}
	m := &Model{PolicySpec: terms, names: names, covers: map[string][]cover{}, witnessed: map[[2]string]bool{}}
	for _, r := range terms.Rules {
		m.paths, m.except = append(m.paths, patterns(r.Path...)), append(m.except, patterns(r.Except...))
	}
	for _, g := range terms.Scope {
		m.scopes = append(m.scopes, patterns(g.Pattern))
	}
	return m
}

// check is the names that an operation carries.
type check struct {
	names []string
	// veto refuses if it is denied, and is no help with a whitelist.
	veto string
}

var (
	reading    = check{names: []string{"read"}}
	inspecting = check{names: []string{"read", "inspect"}}
	copying    = check{names: []string{"read", "copy"}}
	listing    = check{names: []string{"search", "list_dir", "glob"}}
	grepping   = check{names: []string{"search", "grep"}}
	creating   = check{names: []string{"mutate-content", "write"}, veto: "mutate-structure"}
	beginning  = check{names: []string{"mutate-content", "write", "append"}, veto: "mutate-structure"}
	changing   = check{names: []string{"mutate-content", "write", "edit"}}
	appending  = check{names: []string{"mutate-content", "append"}}
	makingDir  = check{names: []string{"mutate-structure", "create_dir"}}
	deleting   = check{names: []string{"mutate-structure", "delete"}}
	moving     = check{names: []string{"mutate-structure", "move"}}
	linking    = check{names: []string{"mutate-structure", "link"}}
)

func (c check) in(list []string) bool {
	return slices.ContainsFunc(c.names, func(name string) bool { return slices.Contains(list, name) })
}

func (r Rule) opinion(c check) (v Verdict, has bool) {
	switch {
	case c.in(r.Deny) || slices.Contains(r.Deny, c.veto):
		return Deny, true
	case c.in(r.Ask):
		return Ask, true
	case c.in(r.Allow):
		return Allow, true
	}
	return Deny, len(r.Allow) > 0
}

// cover is a rule that covers a path, by its most specific matching pattern.
type cover struct {
	*Rule
	specificity int
	except      []pattern
}

func (m *Model) covering(name string) []cover {
	found, known := m.covers[name]
	if known {
		return found
	}
	for i := range m.Rules {
		best := 0
		for _, p := range m.paths[i] {
			if p.matches(name) {
				best = max(best, p.specificity())
			}
		}
		if best > 0 && !anyMatches(m.except[i], name) {
			found = append(found, cover{&m.Rules[i], best, m.except[i]})
		}
	}
	m.covers[name] = found
	return found
}

// Hidden reports whether name looks absent.
func (m *Model) Hidden(name string) bool {
	return len(m.hiders(name)) > 0
}

// hiders hide all beneath what their paths match. An exception lifts that only for what it matches itself.
func (m *Model) hiders(name string) (found []cover) {
	for i := range m.Rules {
		if m.Rules[i].Hide && m.hidesBeneath(i, name) && !anyMatches(m.except[i], name) {
			found = append(found, cover{Rule: &m.Rules[i], except: m.except[i]})
		}
	}
	return found
}

// hidesBeneath reports whether a rule's paths match name or a folder above it.
func (m *Model) hidesBeneath(rule int, name string) bool {
	return name != "." && (anyMatches(m.paths[rule], name) || m.hidesBeneath(rule, path.Dir(name)))
}

// perhapsShown reports whether a hidden folder may be the way to an exception.
func (m *Model) perhapsShown(dir string) bool {
	hiders := m.hiders(dir)
	return len(hiders) > 0 && !slices.ContainsFunc(hiders, func(r cover) bool { return !anyReaches(r.except, dir) })
}

// byRules gives the verdict, and the most specific rule that has an opinion.
func (m *Model) byRules(name string, c check) (Verdict, cover) {
	verdict, winner, ceiling := m.Default, cover{}, Allow
	for _, r := range m.covering(name) {
		opinion, has := r.opinion(c)
		if has && r.Final {
			ceiling = min(ceiling, opinion)
		}
		if has && (r.specificity > winner.specificity || r.specificity == winner.specificity && opinion < verdict) {
			verdict, winner = opinion, r
		}
	}
	return min(verdict, ceiling), winner
}

func (m *Model) inScope(name string, c check) bool {
	for i, g := range m.Scope {
		if (len(g.Names) == 0 || c.in(g.Names)) && anyMatches(m.scopes[i], name) {
			return true
		}
	}
	return len(m.Scope) == 0
}

func (m *Model) decide(name string, c check) Verdict {
	if m.Hidden(name) || !m.inScope(name, c) {
		return Deny
	}
	verdict, _ := m.byRules(name, c)
	return verdict
}

func (m *Model) may(name string, c check) Bounds { return exactly(m.decide(name, c)) }

func (m *Model) everyPattern() []pattern {
	return slices.Concat(slices.Concat(m.paths, m.except, m.scopes)...)
}
