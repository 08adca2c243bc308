package guard

import (
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/policy"
)

func init() {
	register(kind{
		name:  ForbiddenPathName,
		order: 10,
		keys:  []string{"patterns", "additional_patterns", "exceptions"},
		build: newForbiddenPath,
	})
}

// forbiddenPath refuses everything on credential paths, whatever a rule allows.
type forbiddenPath struct {
	// named has the patterns that the policy names, and sources each one's file and line.
	named   *policy.Rules
	sources map[string]string
	// defaults is nil if the policy has replaced or disabled them.
	defaults *credentialList
}

func (g forbiddenPath) info() info {
	return info{credentials: g.defaults, effect: g.effect}
}

func (g forbiddenPath) effect(rules *policy.Rules) string {
	switch {
	case rules == g.named:
		return "denies everything"
	case rules == g.defaults.borders:
		return "the credential files of installed packages are not refused"
	}
	return "denies everything, unless git tracks the file"
}

func (g forbiddenPath) patterns() []*policy.Rules {
	if g.defaults == nil {
		return []*policy.Rules{g.named}
	}
	return []*policy.Rules{g.named, g.defaults.rules, g.defaults.borders}
}

// newForbiddenPath pools the blocks of every file: all their patterns, less all
// their exceptions.
func newForbiddenPath(s *settings) guard {
	// The patterns share one rule, because each rule keeps its own list of the exceptions.
	var named []index.Pattern
	sources := map[string]string{}
	defaults := false
	for _, b := range s.blocks {
		if b.fields["patterns"].Empty() {
			defaults = true
		}
		for _, key := range []string{"patterns", "exceptions", advisoryKey} {
			if b.fields[key].Given() && b.section.Untrusted {
				s.fail(b.fields[key].Errorf("%s would loosen forbidden-path. %s", key, policy.ErrMayOnlyNarrow))
			}
		}
	}
	for _, v := range slices.Concat(s.all("patterns"), s.all("additional_patterns")) {
		source := v.Source()
		for _, p := range s.patterns(v) {
			named = append(named, p)
			sources[p.String()] = source
		}
	}
	exceptions := s.patterns(s.all("exceptions")...)
	rule := policy.Rule{Paths: withBeneath(named), Except: exceptions, Deny: groups.All}
	g := forbiddenPath{named: policy.Compile([]policy.Rule{rule}, policy.Allow), sources: sources}
	if defaults && s.recordRule(CredentialsID, "") {
		g.defaults = newCredentialList(exceptions)
	}
	return g
}

// defaultCredentials is the guard with its defaults, whatever a policy says.
func defaultCredentials() guard {
	return newForbiddenPath(&settings{blocks: []block{{}}, build: new(build)})
}

func withBeneath(patterns []index.Pattern) []index.Pattern {
	for i, p := range patterns {
		patterns[i] = p.WithBeneath()
	}
	return patterns
}

func (g forbiddenPath) check(c policy.Check) policy.Decision {
	d := g.named.Decide(c)
	d.Source = g.sources[d.Rule]
	if d.Allowed() && g.defaults != nil {
		d = g.defaults.decide(c)
	}
	if !d.Allowed() {
		d.Reason = "it matches " + quote.Single(strings.TrimPrefix(d.Rule, "sandbox/")) + ", a path that holds credentials"
	}
	return d
}
