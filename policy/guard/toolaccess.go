package guard

import (
	"github.com/sandboxfs/sandboxfs/policy"
)

// toolAccess refuses tools by name, on every path.
type toolAccess struct{ *ruleGuard }

func newToolAccess(s *settings) guard {
	rule := policy.Rule{
		Paths: mustParse("**"), Source: s.blocks[len(s.blocks)-1].Source(), Whitelist: s.all("allow") != nil,
		Allow: s.names(s.all("allow")...), Deny: s.names(s.all("block")...), Ask: s.names(s.all("ask")...),
	}
	s.need(rule.Whitelist || rule.Deny|rule.Ask != 0, "tools to allow, block or ask about")
	return toolAccess{newRules([]policy.Rule{rule}, policy.Allow)}
}

func (g toolAccess) check(c policy.Check) policy.Decision {
	rule := &g.source[0]
	verdict, has := rule.Opinion(c.Op)
	var reason string
	switch blocked := rule.Deny & c.Op.DeniedBy(); {
	case !has || verdict == policy.Allow:
		return allow
	case verdict == policy.Ask:
		reason = "every use of " + (rule.Ask & c.Op.Names()).String() + " needs approval"
	case blocked != 0:
		reason = blocked.String() + " is blocked everywhere"
	case rule.Allow == 0:
		reason = "no tool is allowed"
	default:
		reason = "the only tools allowed are " + rule.Allow.String()
	}
	return policy.Decision{Verdict: verdict, Source: rule.Source, Reason: reason}
}
