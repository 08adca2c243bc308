package guard

import (
	"fmt"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/policy"
)

// scope denies whatever lies outside all of the session's grants, and changes outside the folder where it started.
type scope struct {
	grants []*policy.Rules
	reason string
	// outside is nil if the session started in the root.
	outside *policy.Rules
}

func newScope(session Session) (*scope, error) {
	s := &scope{outside: outsideStart(session)}
	var shown []string
	for _, text := range session.Scope {
		rule, err := parseGrant(text)
		if err != nil {
			return nil, fmt.Errorf("bad --scope %s: %w", quote.Single(text), err)
		}
		for i, pattern := range rule.Paths {
			rule.Paths[i] = pattern.Under(session.Start)
		}
		s.grants = append(s.grants, policy.Compile([]policy.Rule{rule}, policy.Deny))
		shown = append(shown, quote.Single(text))
	}
	s.reason = "outside this session's scope, which is " + strings.Join(shown, " and ")
	return s, nil
}

// StartSource is the Source of the rule that limits changes to the folder where the session started.
const StartSource = "the working directory"

func outsideStart(s Session) *policy.Rules {
	if s.Start == "." {
		return nil
	}
	rule := policy.Rule{
		Paths: mustParse("**"), Deny: groups.Of("change"), ID: scopeID, Source: StartSource,
		Reason:      "this session started in " + quote.Single(s.Start) + ", and changes are limited to that folder",
		Alternative: "ask the user to start sandboxfs in " + quote.Single(s.Root) + ", or to give that folder as --root",
	}
	for _, dir := range append([]string{s.Start}, s.GitDirs...) {
		rule.Except = append(rule.Except, index.Literal(dir).WithBeneath())
	}
	return policy.Compile([]policy.Rule{rule}, policy.Allow)
}

// parseGrant reads PATTERN or PATTERN:NAME,NAME.
func parseGrant(text string) (rule policy.Rule, err error) {
	// A fixed Reason saves formatting a message for each grant that does not match.
	rule = policy.Rule{Whitelist: true, Allow: groups.All, Source: "--scope", Reason: "outside this session's scope"}
	if colon := strings.LastIndex(text, ":"); colon >= 0 {
		rule.Allow = 0
		for word := range strings.SplitSeq(text[colon+1:], ",") {
			name, err := strictyaml.Choose("group or tool", strings.TrimSpace(word), groups.Vocabulary())
			if err != nil {
				return rule, err
			}
			rule.Allow |= groups.Of(name)
		}
		text = text[:colon]
	}
	rule.Paths, err = index.Parse(text)
	return rule, err
}

func (s *scope) info() info { return info{} }

func (s *scope) check(c policy.Check) policy.Decision {
	if s.outside != nil {
		if d := s.outside.Decide(c); !d.Allowed() {
			return d
		}
	}
	if len(s.grants) == 0 {
		return policy.Decision{Verdict: policy.Allow}
	}
	for _, grant := range s.grants {
		if d := grant.Decide(c); d.Allowed() {
			return d
		}
	}
	return policy.Decision{RuleID: scopeID, Source: "--scope", Reason: s.reason}
}

func (s *scope) patterns() []*policy.Rules {
	if s.outside == nil {
		return s.grants
	}
	return append([]*policy.Rules{s.outside}, s.grants...)
}
