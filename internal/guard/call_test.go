package guard

import (
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/policy"
)

func TestToolAccessKeepsTheTwoKindsOfNameApart(t *testing.T) {
	const tools = "Read read_file Write Grep Bash run_shell_command WebFetch mcp__git_hub__push mcp__git_hub2__push"
	dir := t.TempDir()
	// Each verdict is its first letter, with ? for ask: for each of tools, and then for read, edit, list and delete on the mount.
	for lists, want := range map[string]string{
		"allow: [read, search]":                      "aaaaaaaaa adad",
		"allow: []":                                  "ddddddddd dddd",
		"block: [write, DELETE]":                     "aaaaaaaaa adad",
		"allow: [Read, Bash]":                        "aaddaaddd aaaa",
		"allow: [Read, Grep]":                        "aadaddddd addd",
		"allow: [read, search, bash]":                "aadaaaddd adad",
		"block: [Write, WebFetch]":                   "aadaaadaa adaa",
		"block: ['call:Write', 'call:web*']":         "aadaaadaa aaaa",
		"block: mcp__git-hub, ask: 'mcp__*'":         "aaaaaaad? aaaa",
		"allow: 'mcp__git_hub__*', ask: read_file":   "d?dddddad aaaa",
		"allow: Bash, block: run_shell_command":      "ddddadddd aaaa",
		"block: Bash, ask: [link], advisory: medium": "aaaaaaaaa aaaa",
	} {
		p, err := compileText(t, dir, "p.yaml", "guards: {tool_access: {"+lists+"}}")
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for tool := range strings.FieldsSeq(tools) {
			d, _ := p.JudgeCall(&Call{Tool: tool})
			got += string("d?a"[d.Verdict])
		}
		got += " "
		for _, op := range []groups.Op{groups.Read, groups.Edit, groups.List, groups.Delete} {
			got += string("d?a"[p.Decide(policy.Check{Path: "a", Op: op}).Verdict])
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", lists, got, want)
		}
	}
}

type judgeFunc struct {
	nonFSGuard
	judge func() policy.Verdict
}

func (j judgeFunc) info() info { return info{offMount: true, callJudge: j} }

func (j judgeFunc) judgeCall(*Call) policy.Decision { return policy.Decision{Verdict: j.judge()} }

func TestACallsFirstDenyStopsAnAskIsKeptAndAPanicDenies(t *testing.T) {
	says := func(v policy.Verdict) stage {
		return stage{name: v.String(), guard: judgeFunc{judge: func() policy.Verdict { return v }}}
	}
	panics := stage{name: "panics", guard: judgeFunc{judge: func() policy.Verdict { panic("broken") }}, severity: "info"}
	for want, stages := range map[string][]stage{
		"ask by ask":     {says(policy.Ask), says(policy.Allow)},
		"deny by deny":   {says(policy.Ask), says(policy.Deny), panics},
		"deny by panics": {says(policy.Allow), panics},
	} {
		if d, _ := newPipeline(nil, stages...).JudgeCall(&Call{}); d.Verdict.String()+" by "+d.Guard != want || d.Failed != (d.Guard == "panics") {
			t.Errorf("got %+v, want %s", d, want)
		}
	}
}

func TestTheBuiltInRulesForCallsCanBeDisabledOneByOne(t *testing.T) {
	const guards = "guards: {tool_access: {allow: [Bash], block: WebFetch, ask: WebSearch}, shell_command: {}}\n"
	refuse := func(Use) policy.Decision { return policy.Decision{} }
	calls := map[string]*Call{
		dangerousID: {Tool: "Bash", Command: "reboot"}, revealingID: {Tool: "Bash", Command: "cat ~/.netrc", Try: func(Use) policy.Decision { return allow }},
		argumentsID:   {Tool: "Bash", Command: "cat a", Try: refuse},
		blockedToolID: {Tool: "WebFetch"}, askedToolID: {Tool: "WebSearch"}, unlistedToolID: {Tool: "mcp__a__b"},
	}
	for disabled := range calls {
		p := newRoot(t).compile(guards+"disabled_rules: "+disabled, Session{})
		for id, call := range calls {
			if d, _ := p.JudgeCall(call); (d.RuleID == id) == (id == disabled) {
				t.Errorf("with %s disabled, the call for %s got %+v", disabled, id, d)
			}
		}
	}
}
