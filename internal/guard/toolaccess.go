package guard

import (
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/policy"
)

func init() {
	register(kind{
		name:  "tool-access",
		order: 30,
		keys:  []string{"allow", "block", "ask"},
		build: newToolAccess,
	})
}

// toolAccess refuses tools by name: the filesystem's on every path, and a harness's through the hook.
type toolAccess struct {
	*ruleGuard
	allowed, blocked, asked callNames
}

func (g toolAccess) info() info {
	return info{callJudge: g, summary: g.summary}
}

func newToolAccess(s *settings) guard {
	var g toolAccess
	rule := policy.Rule{Paths: mustParse("**"), Source: s.blocks[len(s.blocks)-1].Source()}
	for _, v := range s.all("allow") {
		if restrictsMount(s.toolNames(v)) {
			rule.Whitelist = true
		}
	}
	rule.Allow, g.allowed = s.tools("allow")
	rule.Deny, g.blocked = s.tools("block")
	rule.Ask, g.asked = s.tools("ask")
	if !rule.Whitelist {
		rule.Allow = 0
	} else if rule.Allow == 0 && g.allowed == nil {
		g.allowed = callNames{} // allow: [] allows nothing, on the mount or in the harness
	}
	g.ruleGuard = newRules([]policy.Rule{rule}, policy.Allow)
	s.need(g.patterns() != nil || g.summary() != "", "tools to allow, block or ask about")
	if g.blocked != nil && !s.recordRule(blockedToolID, rule.Source) {
		g.blocked = nil
	}
	if g.asked != nil && !s.recordRule(askedToolID, rule.Source) {
		g.asked = nil
	}
	if g.allowed != nil && !s.recordRule(unlistedToolID, rule.Source) {
		g.allowed = nil
	}
	return g
}

// restrictsMount reports whether a list under allow applies to filesystem operations.
// A list such as [Read, Bash] is only about the harness, and must not keep that shell from listing a directory.
func restrictsMount(list []toolName) bool {
	hasHarnessOnly := slices.ContainsFunc(list, func(n toolName) bool { return n.onMount == 0 })
	hasMountOnly := slices.ContainsFunc(list, func(n toolName) bool { return n.call == "" })
	return hasMountOnly || !hasHarnessOnly
}

func (s *settings) toolNames(v strictyaml.Value) (list []toolName) {
	if v.Empty() {
		s.fail(v.Errorf("no group or tool is named; write a list, as in [read, search]"))
	}
	for _, item := range v.List() {
		list = append(list, read(s, item, parseToolName))
	}
	return list
}

// tools merges the files' lists under key, and separates filesystem operations from a harness's tools.
func (s *settings) tools(key string) (onMount groups.Set, calls callNames) {
	for _, v := range s.all(key) {
		for _, name := range s.toolNames(v) {
			onMount |= name.onMount
			if name.call != "" {
				calls = append(calls, name.call)
			}
		}
	}
	return onMount, calls
}

func (g toolAccess) patterns() []*policy.Rules {
	if rule := &g.source[0]; !rule.Whitelist && rule.Deny|rule.Ask == 0 {
		return nil
	}
	return g.ruleGuard.patterns()
}

func (g toolAccess) check(c policy.Check) policy.Decision {
	rule := &g.source[0]
	verdict, has := rule.Opinion(c.Op)
	var reason string
	switch blocked := rule.Deny.Among(c.Op.DeniedBy()); {
	case !has || verdict == policy.Allow:
		return allow
	case verdict == policy.Ask:
		reason = "every use of " + rule.Ask.Among(c.Op.Names()).String() + " needs approval"
	case blocked != 0:
		reason = blocked.String() + " is blocked everywhere"
	case rule.Allow == 0:
		reason = "no tool is allowed"
	default:
		reason = "the only tools allowed are " + rule.Allow.String()
	}
	return policy.Decision{Verdict: verdict, Source: rule.Source, Reason: reason}
}

func (g toolAccess) judgeCall(c *Call) policy.Decision {
	switch {
	case g.blocked.match(c):
		return policy.Decision{RuleID: blockedToolID, Reason: "this tool is blocked"}
	case g.asked.match(c):
		return policy.Decision{Verdict: policy.Ask, RuleID: askedToolID, Reason: "every use of this tool needs approval"}
	case g.allowed == nil || g.allowed.match(c) || g.allowsOnMount(c):
		return allow
	}
	return policy.Decision{RuleID: unlistedToolID, Reason: "of the harness's tools, only these are allowed: " + g.allowed.String()}
}

// allowsOnMount reports whether the call is a file tool whose operation is allowed, as search allows Grep.
func (g toolAccess) allowsOnMount(c *Call) bool {
	if c.MCP != "" {
		return false
	}
	allowed := g.source[0].Allow
	return slices.ContainsFunc(harnessTools, func(t harnessTool) bool { return t.covers(c.Tool) && allowed&t.op.AllowedBy() != 0 })
}

func (g toolAccess) summary() string {
	var parts []string
	if g.allowed != nil {
		parts = append(parts, "allowed are only "+g.allowed.String())
	}
	if g.blocked != nil {
		parts = append(parts, "blocked are "+g.blocked.String())
	}
	if g.asked != nil {
		parts = append(parts, "approval is needed for "+g.asked.String())
	}
	if parts == nil {
		return ""
	}
	return "of the harness's tools, " + strings.Join(parts, "; ")
}
