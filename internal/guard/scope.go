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

// scope denies whatever lies outside all of the session's grants.
type scope struct {
	grants []*policy.Rules
	reason string
}

func newScope(grants []string) (*scope, error) {
	s := &scope{}
	var shown []string
	for _, text := range grants {
		rule, err := parseGrant(text)
		if err != nil {
			return nil, fmt.Errorf("bad --scope %s: %w", quote.Single(text), err)
		}
		s.grants = append(s.grants, policy.Compile([]policy.Rule{rule}, policy.Deny))
		shown = append(shown, quote.Single(text))
	}
	s.reason = "outside this session's scope, which is " + strings.Join(shown, " and ")
	return s, nil
}

// parseGrant reads PATTERN or PATTERN:NAME,NAME.
func parseGrant(text string) (rule policy.Rule, err error) {
	// A fixed Reason saves formatting a message for each grant that does not match.
	rule = policy.Rule{Whitelist: true, Allow: groups.All, Source: "--scope", Reason: "outside this session's scope"}
	if colon := strings.LastIndex(text, ":"); colon >= 0 {
		rule.Allow = 0
		for word := range strings.SplitSeq(text[colon+1:], ",") {
			name, err := strictyaml.Choose("group or tool", strings.TrimSpace(word), groups.All.Names())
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

func (s *scope) patterns() []*policy.Rules { return s.grants }
