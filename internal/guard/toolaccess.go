package guard

import (
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/policy"
)

// toolAccess refuses tools by name: the filesystem's on every path, and a harness's through the hook.
type toolAccess struct {
	*ruleGuard
	allowed, blocked, asked callNames
}

func newToolAccess(s *settings) guard {
	var g toolAccess
	rule := policy.Rule{Paths: mustParse("**"), Source: s.blocks[len(s.blocks)-1].Source()}
	for _, v := range s.all("allow") {
		// A list such as [Read, Bash] is all about the harness, and must not keep that shell from listing a folder.
		list := s.toolNames(v)
		if !slices.ContainsFunc(list, func(n toolName) bool { return n.onMount == 0 }) || slices.ContainsFunc(list, func(n toolName) bool { return n.call == "" }) {
			rule.Whitelist = true
		}
	}
	rule.Allow, g.allowed = s.tools("allow")
	rule.Deny, g.blocked = s.tools("block")
	rule.Ask, g.asked = s.tools("ask")
	if !rule.Whitelist {
		rule.Allow = 0
	} else if rule.Allow == 0 && g.allowed == nil {
		g.allowed = callNames{} // allow: [] names no kind of tool, and so is about them all
	}
	g.ruleGuard = newRules([]policy.Rule{rule}, policy.Allow)
	s.need(g.patterns() != nil || g.summary() != "", "tools to allow, block or ask about")
	for i, names := range []*callNames{&g.blocked, &g.asked, &g.allowed} {
		if *names != nil && !s.keeps([]string{blockedToolID, askedToolID, unlistedToolID}[i], rule.Source) {
			*names = nil
		}
	}
	return g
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

// tools pools the files' lists, and parts the filesystem's names from a harness's.
func (s *settings) tools(key string) (onMount groups.Set, calls callNames) {
	for _, v := range s.all(key) {
		for _, name := range s.toolNames(v) {
			if onMount |= name.onMount; name.call != "" {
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

// allowsOnMount lets a file tool through a list that names what it does, as search does for Grep.
func (g toolAccess) allowsOnMount(c *Call) bool {
	return c.MCP == "" && slices.ContainsFunc(harnessTools, func(t harnessTool) bool { return t.covers(c.Tool) && g.source[0].Allow&t.op.AllowedBy() != 0 })
}

func (g toolAccess) summary() string {
	var parts []string
	for i, names := range []callNames{g.allowed, g.blocked, g.asked} {
		if names != nil {
			parts = append(parts, []string{"allowed are only ", "blocked are ", "approval is needed for "}[i]+names.String())
		}
	}
	if parts == nil {
		return ""
	}
	return "of the harness's tools, " + strings.Join(parts, "; ")
}
