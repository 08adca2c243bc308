package guard

import (
	"cmp"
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
	// named has the patterns that the policy names, and sources says how and where each was written.
	named   *policy.Rules
	sources map[string]writtenAt
	// defaults is nil if the policy has replaced or disabled them.
	defaults *credentialList
}

type writtenAt struct{ text, source string }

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
	return "the host's file is refused or gets stand-ins, unless git tracks it"
}

func (g forbiddenPath) patterns() []*policy.Rules {
	if g.defaults == nil {
		return []*policy.Rules{g.named}
	}
	return []*policy.Rules{g.named, g.defaults.tools, g.defaults.project, g.defaults.borders}
}

// newForbiddenPath pools the blocks of every file: all their patterns, less all
// their exceptions.
func newForbiddenPath(s *settings) guard {
	// The patterns share one rule, because each rule keeps its own list of the exceptions.
	var named []index.Pattern
	sources := map[string]writtenAt{}
	defaults := false
	for _, b := range s.blocks {
		if b.fields["patterns"].Empty() {
			defaults = true
		}
		for _, key := range []string{"patterns", "exceptions", advisoryKey} {
			if v := b.fields[key]; v.Given() {
				s.fail(b.section.Loosens(v, "sets the "+key+" of forbidden_path"))
			}
		}
	}
	for _, v := range slices.Concat(s.all("patterns"), s.all("additional_patterns")) {
		source := v.Source()
		for _, p := range s.patterns(v.Anywhere()) {
			named = append(named, p)
			sources[p.String()] = writtenAt{p.Written(), source}
		}
	}
	exceptions := s.patterns(s.all("exceptions")...)
	rule := policy.Rule{Paths: withBeneath(named), Except: exceptions, Deny: groups.All}
	g := forbiddenPath{named: policy.Compile([]policy.Rule{rule}, policy.Allow), sources: sources}
	if defaults && s.recordRule(CredentialsID, "") {
		exceptions = append(exceptions, s.otherExceptions()...)
		g.defaults = newCredentialList(exceptions, nil)
		if links := credentialLinks(s.session, g.defaults); len(links) > 0 {
			g.defaults = newCredentialList(exceptions, links)
		}
	}
	return g
}

// otherExceptions are those of the other policies in the stack. They apply to the default list, but not to this policy's own patterns.
func (s *settings) otherExceptions() (all []index.Pattern) {
	for _, p := range s.stack {
		for _, section := range p.Guards {
			if p != s.policy && section.IsTrusted() {
				all = append(all, s.patterns(section.Value.Field(ForbiddenPathName).Field("exceptions"))...)
			}
		}
	}
	return all
}

func withBeneath(patterns []index.Pattern) []index.Pattern {
	for i, p := range patterns {
		patterns[i] = p.WithBeneath()
	}
	return patterns
}

// listedLinks is how many symlinks a reason names.
const listedLinks = 3

func (g forbiddenPath) check(c policy.Check) policy.Decision {
	d := g.named.Decide(c)
	written := g.sources[d.Rule]
	d.Source = written.source
	if !d.Allowed() {
		d.Alternative = "ask the user to run what needs it"
	} else if g.defaults != nil {
		d = g.defaults.decide(c)
	}
	switch {
	case d.Allowed():
	case d.RuleID == CredentialsID && g.defaults.links[c.Path] != nil:
		d.Reason = "a symlink with the name of a file that holds credentials leads to it: " + quote.List(g.defaults.links[c.Path], listedLinks)
	default:
		d.Reason = "it matches " + quote.Single(cmp.Or(written.text, strings.TrimPrefix(d.Rule, "sandbox/"))) + ", a path that holds credentials"
	}
	return d
}
