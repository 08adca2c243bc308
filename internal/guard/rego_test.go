package guard

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/policy"
)

func candidate(action, id, condition string) string {
	return fmt.Sprintf("candidate contains r if {\n\t%s\n\tr := {\"action\": %q, \"rule_id\": %q, \"reason\": \"said %s\"}\n}\n", condition, action, id, id)
}

func on(path string) string { return fmt.Sprintf("input.sandboxfs.path == %q", path) }

func module(rules ...string) string { return "package agentjail\n" + strings.Join(rules, "") }

func withRego(t testing.TB, yaml, text string) *Pipeline {
	t.Helper()
	return newRoot(t, "../a.rego", text).compile("rego: a.rego\n"+yaml, Session{})
}

func userConfig(t *testing.T, text string) strictyaml.Value {
	v, err := strictyaml.Parse("config.yaml", []byte(text))
	testbed.Must(t, err)
	return v
}

func TestTheResolverTakesTheStrictestThenTheSmallestID(t *testing.T) {
	p := withRego(t, "rules: [{path: yaml, deny: [write], id: m}, {path: open, allow: [write]}, {path: secret, hide: true, id: z}]", module(
		candidate("allow", "a", `input.sandboxfs.path != "nobody"`),
		candidate("ask", "c", `input.sandboxfs.path in {"asked", "denied"}`), candidate("ask", "b", on("asked")),
		candidate("deny", "e", `input.sandboxfs.path in {"denied", "yaml", "open", "secret"}`), candidate("deny", "d", on("denied")),
		candidate("deny", "twin", on("twins")), strings.Replace(candidate("deny", "twin", on("twins")), "said", "also", 1),
	))
	for path, want := range map[string]string{
		"other": "allow a", "asked": "ask b", "denied": "deny d", "yaml": "deny e", "open": "deny e", "twins": "deny twin", "nobody": "ask ", "secret": "deny z",
	} {
		if d := p.Decide(policy.Check{Path: path, Op: groups.Edit}); d.Verdict.String()+" "+d.RuleID != want || d.Failed {
			t.Errorf("%s: got %+v, want %s", path, d, want)
		}
	}
	if d := p.Decide(policy.Check{Path: "asked", Op: groups.Edit}); len(d.Askers()) != 2 || d.Reason != "rule 'b': said b" || d.Source != "a.rego:12" {
		t.Errorf("got %+v, want the grounds of b and two askers", d)
	}
	expect(t, p, "hidden stat secret", "allow stat denied")
	if len(p.Notes()) != 1 || !strings.Contains(p.Notes()[0], "no default") {
		t.Errorf("notes: %q", p.Notes())
	}
}

func TestRegoOpensNothingThatYAMLHasClosed(t *testing.T) {
	rules := module(candidate("allow", "a", `input.sandboxfs.path != "asked"`), candidate("ask", "b", on("asked")))
	expect(t, withRego(t, "default: deny\nrules: [{path: src, allow: [write]}]", rules), "rules edit other", "rules edit asked", "allow edit src/a")
	expect(t, withRego(t, "extends: default\nrules: [{path: a, deny: [write]}, {path: b, ask: [write]}]", rules), "rules edit a", "ask edit b",
		"forbidden-path read .env")
}

func TestEachOperationLooksLikeAToolCall(t *testing.T) {
	r := newRoot(t, "../a.rego", module(`candidate contains {"action": "deny", "rule_id": "x", "reason": json.marshal(input)}`))
	p := r.compile("rego: a.rego", Session{SessionState: &SessionState{SessionID: "s1"}})
	for op, want := range map[groups.Op][3]string{
		groups.Read: {"Read", "read", `"read"`}, groups.List: {"Glob", "search", `"glob","list_dir"`}, groups.Grep: {"Grep", "search", `"grep"`},
		groups.Edit: {"Edit", "mutate-content", `"edit","write"`}, groups.Create: {"Write", "mutate-content", `"write"`},
		groups.Delete: {"Write", "mutate-structure", `"delete"`},
	} {
		for _, path := range []string{"a/b", "c"} {
			input := fmt.Sprintf(`rule 'x': {"cwd":%q,"hook_event":"PreToolUse","sandboxfs":{"groups":[%q],"path":%q,"tools":[%s]},`+
				`"session_id":"s1","tool_input":{"file_path":%q},"tool_name":%q}`,
				r.dir, want[1], path, want[2], r.path(path), want[0])
			if got := p.Decide(policy.Check{Path: path, Op: op}).Reason; got != input {
				t.Errorf("got  %s\nwant %s", got, input)
			}
		}
	}
}

// An operation whose first check never looked at the path is answered once for all paths.
func TestNoWayOfReadingThePathIsMissed(t *testing.T) {
	const deny = `candidate contains {"action": "deny", "rule_id": "x"} if `
	for _, text := range []string{
		deny + `input.sandboxfs.path == "bad"`,
		deny + `{ some k; input[k].path == "bad" }`,
		deny + `{ some k; input.sandboxfs[k] == "bad" }`,
		deny + `{ x := input; x.sandboxfs.path == "bad" }`,
		deny + `{ walk(input, [_, "bad"]) }`,
		deny + `object.get(input, ["sandboxfs", "path"], "") == "bad"`,
		deny + `count([p | p := input.sandboxfs.path; p == "bad"]) > 0`,
		deny + `{ every p in [input.sandboxfs.path] { p == "bad" } }`,
		deny + `{ not good }` + "\n" + `good if input.sandboxfs.path != "bad"`,
		deny + `name == "bad"` + "\n" + `name := input.sandboxfs.path`,
		deny + `f(1) == "bad"` + "\n" + `f(_) := "" if false else := input.sandboxfs.path`,
		deny + `{ bad with input.tool_name as "x" }` + "\n" + `bad if input.sandboxfs.path == "bad"`,
		deny + `{ bad with input.cwd as input.sandboxfs.path }` + "\n" + `bad if input.cwd == "bad"`,
		deny + `{"bad": true}[input.sandboxfs.path]`,
		"import input.tool_input as args\n" + deny + `endswith(args.file_path, "/bad")`,
		"import input as call\n" + deny + `call.sandboxfs.path == "bad"`,
		`candidate contains {"action": {"bad": "deny", "good": "allow"}[input.sandboxfs.path], "rule_id": "x"}`,
	} {
		t.Run(text, func(t *testing.T) {
			expect(t, withRego(t, "default: allow", module(text)), "allow list good", "rules list bad", "allow list good")
		})
	}
}

func TestRulesAboutWritingAreNotRunForEachEntryOfAListing(t *testing.T) {
	p, i := withRego(t, "default: allow", module(twentyRules()...)), 0
	paths := make([]string, 100)
	for i := range paths {
		paths[i] = fmt.Sprint("file", i)
	}
	if n := testing.AllocsPerRun(len(paths)-1, func() { p.Decide(policy.Check{Path: paths[i], Op: groups.List}); i++ }); n != 0 {
		t.Errorf("%v allocations for each entry, want none", n)
	}
}

func TestEveryDialectOfARuleFileGivesTheSameAnswer(t *testing.T) {
	const body = " { input.tool_name in {\"Write\"}\n r := {\"action\": \"Deny\", \"rule_id\": \"x\", \"reason\": \"no\", \"impact\": \"much\"} }\n"
	for _, text := range []string{
		module("candidate contains r if" + body),
		module("import future.keywords.if\nimport future.keywords.in\nimport future.keywords.contains\ncandidate contains r if" + body),
		module("import rego.v1\ncandidate contains r if" + body),
		module("candidate[r] if" + body),
		module("candidate[r]" + body),
		"\ufeff" + strings.ReplaceAll("\n"+module("candidate contains r if"+body), "\n", "\r\n"),
	} {
		d := withRego(t, "default: allow", text).Decide(policy.Check{Path: "a", Op: groups.Create})
		if d.Verdict != policy.Deny || d.Reason != "rule 'x': no (much)" {
			t.Errorf("%q: got %+v", text, d)
		}
	}
}

func TestBadRegoIsAnErrorAtLoad(t *testing.T) {
	good := candidate("deny", "x", "true")
	for text, want := range map[string]string{
		module("candidate contains r if {"):                         "a.rego:2:",
		module(candidate("deny", "x", "nothing(1)")):                "a.rego:3:2: bad Rego: undefined function nothing",
		module(candidate("deny", "x", "time.now_ns() > 0")):         "time.now_ns is not available",
		module(candidate("deny", "x", "http.send({})")):             "http.send is not available",
		module(candidate("deny", "x", "opa.runtime()")):             "opa.runtime is not available",
		module(candidate("deny", "x", `json.verify_schema({})`)):    "json.verify_schema is not available",
		module(candidate("dney", "x", "true")):                      `did you mean "deny"`,
		module(good, `decision := {"action": "allow"}`):             "only the resolver defines decision",
		module(`decision := {"action": "allow"}`):                   "only the resolver defines decision",
		module(`candidate := {}`):                                   "candidate is a set",
		"package agentjial\n" + good:                                "only in package agentjail",
		module(strings.Replace(good, "candidate", "candidates", 1)): "adds nothing to the set candidate",
		"": "a.rego:",
	} {
		_, err := newRoot(t, "../a.rego", text).try("rego: a.rego", Session{})
		expectError(t, err, want)
	}
	r := newRoot(t, "../empty/a_test.rego", "", "../big.rego", strings.Repeat("#", maxRegoBytes+1))
	for yaml, want := range map[string]string{
		"rego:": "names nothing", "rego: gone.rego": "cannot read", "rego: empty": "holds no .rego file",
		"rego: big.rego": "more than", "config: [a]": "expected keys",
	} {
		_, err := r.try(yaml, Session{})
		expectError(t, err, "policy.yaml:1:", want)
	}
}

func TestARuleThatFailsOrOverrunsDenies(t *testing.T) {
	t.Parallel()
	p := withRego(t, "default: allow", module(
		candidate("allow", "a", on("fails")+"; to_number(input.sandboxfs.path)"),
		candidate("allow", "b", on("loops")+"; some x in numbers.range(1, 9999); some y in numbers.range(1, 9999); x + y < 0"),
		`candidate contains "text" if `+on("shapeless")+"\n",
		`candidate contains {"rule_id": "c", "action": input.cwd} if `+on("actionless")+"\n",
	))
	for path, want := range map[string]string{"fails": "to_number", "loops": "ran out of time", "shapeless": "not an object", "actionless": "unknown action"} {
		if d := p.Decide(policy.Check{Path: path, Op: groups.Read}); d.Verdict != policy.Deny || !d.Failed || !strings.Contains(d.Reason, want) {
			t.Errorf("%s: got %+v, want a failure with %q", path, d, want)
		}
	}
	expect(t, p, "allow read other")
}

func TestDisabledRulesAreDroppedBeforeSpecificityCounts(t *testing.T) {
	r := newRoot(t, ".git/HEAD", "", "../a.rego", module(
		candidate("deny", "custom/a/one", on("one")), candidate("deny", "custom/b/two", on("two")), candidate("deny", "file_policy/agentjail_self", on("own")),
	))
	const yaml = "extends: default\ndefault: allow\nrego: a.rego\nrules: [{path: d, deny: [write]}, {path: d/e, allow: [write], id: team/e}]\n"
	expect(t, r.compile(yaml, Session{}), "rules edit one", "allow edit d/e")
	expect(t, r.compile(yaml+"disabled_rules: [custom/a/*, team/e]", Session{}), "allow edit one", "rules edit two", "rules edit d/e", "held edit .git/config")
	expect(t, r.compile(yaml+"config: {disabled_rules: custom/*}", Session{}), "rules edit one")
	expect(t, r.compile(yaml+"config: {disabled_rules: custom/**}", Session{}), "allow edit one")
	p := r.compile(yaml, Session{Scope: []string{"**:read,write"}, User: User{Config: userConfig(t, "disabled_rules: ['**', file_policy/self_protection]")}})
	expect(t, p, "allow edit two", "allow edit .git/config", "allow read .env", "rules edit own", "held edit .sandboxfs.yaml", "scope delete two")
	for _, want := range []string{"config.yaml:1 disables the rule 'file_policy/sensitive_credential'", "'file_policy/self_protection' is locked"} {
		if !strings.Contains(strings.Join(p.Notes(), "\n"), want) {
			t.Errorf("no note with %q in %q", want, p.Notes())
		}
	}
}

func TestConfigIsMergedLayerOverLayer(t *testing.T) {
	r := newRoot(t, "../a.rego", module(`candidate contains {"action": "deny", "rule_id": "x", "reason": json.marshal(data.agentjail.config)}`))
	p := r.compile("rego: a.rego\nconfig: {mcp: {allowed: [b]}, limit: 12345678901234567890}",
		Session{User: User{Config: userConfig(t, "mcp: {allowed: [a], blocked: [c]}\nfile: {x: 1}")}})
	const want = `rule 'x': {"disabled_rules":[],"file":{"temp_roots":["/tmp"],"x":1},"limit":12345678901234567890,"mcp":{"allowed":["b"],"blocked":["c"]}}`
	if got := p.Decide(policy.Check{Path: "a", Op: groups.Read}).Reason; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func addedFile(name string, rules ...string) policy.File {
	return policy.File{Path: "/" + name, Name: name, Content: []byte(module(rules...))}
}

func TestAnUntrustedConfigDoesNotReachTheUsersAddedRules(t *testing.T) {
	mine := addedFile("mine.rego", "exempt if data.agentjail.config.exempt\n", candidate("deny", "custom/mine/a", on("a")+"; not exempt"))
	session := Session{User: User{Added: []policy.File{mine}}}
	r := newRoot(t, policy.RootFile, "config: {exempt: true}")
	p, err := r.load("", session)
	testbed.Must(t, err)
	expect(t, p, "rules edit a", "allow edit b")

	p, err = r.load(policy.RootFile, session) // --policy trusts it
	testbed.Must(t, err)
	expect(t, p, "allow edit a")

	for _, yaml := range []string{"disabled_rules: custom/mine/a", "config: {disabled_rules: custom/mine/a}"} {
		r.write(policy.RootFile, yaml)
		_, err = r.load("", session)
		expectError(t, err, "sandboxfs trust")
	}
}

func TestAddedFilesDoNotShareHelpers(t *testing.T) {
	var user User
	for name, test := range map[string]string{
		"a": "not exempt", "b": "not exempt", "c": "data.agentjail.strict", "d": `$"{[x | x := data.agentjail.strict]}" == "[true]"`, "e": "own.strict",
		"g": "data.agentjail.config.own", "h": "byKey[true].x",
	} {
		head := map[string]string{"e": "import data.agentjail as own\n", "g": "config.own := true\n",
			"h": "byKey[data.agentjail.strict].x := true\n"}[name] + "strict := true\ndefault exempt := false\nexempt if not " + on(name) + "\n"
		text := "package agentjail\n" + head + candidate("deny", "custom/"+name+"/r", on(name)+"; "+test+"; data.agentjail.config.file")
		user.Added = append(user.Added, policy.File{Path: "/" + name, Name: name + ".rego", Content: []byte(text)})
	}
	expect(t, newRoot(t).compile("default: allow", Session{User: user}), "rules edit a", "rules edit b", "rules edit c", "rules edit d", "rules edit e",
		"rules edit g", "rules edit h", "allow edit f")
}

func TestRegoSeesACallAsItCame(t *testing.T) {
	rules := module(candidate("deny", "push", `input.hook_event == "PreToolUse"; input.tool_input.command == "git push"; input.turn == 3`),
		candidate("allow", "ls", `input.tool_input.command == "ls"`))
	for _, c := range []struct {
		yaml, command string
		byPath        bool
		want          policy.Verdict
	}{
		{"", "git push", false, policy.Deny}, {"", "ls", false, policy.Allow}, {"", "make", false, policy.Ask}, {"", "", true, policy.Allow},
		{"default: allow", "make", false, policy.Allow}, {"default: deny", "make", false, policy.Deny}, {"default: deny", "ls", false, policy.Allow},
	} {
		p := withRego(t, c.yaml, rules)
		call := &Call{Tool: "Bash", ByPath: c.byPath, Event: fmt.Appendf(nil, `{"tool_name":"Bash","turn":3,"tool_input":{"command":%q}}`, c.command)}
		if d := p.stages[len(p.stages)-1].guard.(callJudge).judgeCall(call); d.Verdict != c.want || d.Failed {
			t.Errorf("%+v: got %+v", c, d)
		}
	}
}

// twentyRules are about changes, and each has to look at the path.
func twentyRules() []string {
	conditions := []string{
		`startswith(input.tool_input.file_path, "/repo/dir%d/")`, `endswith(input.tool_input.file_path, ".ext%d")`,
		"regex.match(`(^|/)secret%d[.]json$`, input.tool_input.file_path)", `contains(input.sandboxfs.path, "/vendor%d/")`,
	}
	var rules []string
	for i := range 20 {
		rules = append(rules, candidate("deny", fmt.Sprint("custom/bench/", i),
			`input.tool_name in {"Write", "Edit"}; `+fmt.Sprintf(conditions[i%len(conditions)], i)))
	}
	return rules
}

func BenchmarkRego(b *testing.B) {
	for name, distinct := range map[string]int{"cached": 100, "first": 1 << 30, "first, added": 1 << 30} {
		b.Run(name, func(b *testing.B) {
			p := withRego(b, "extends: default\ndefault: allow", module(twentyRules()...))
			if name == "first, added" {
				var user User
				for i, rule := range twentyRules() {
					user.Added = append(user.Added, policy.File{Path: fmt.Sprint(i), Name: fmt.Sprint(i), Content: []byte(module(rule))})
				}
				p = newRoot(b).compile("extends: default", Session{User: user})
			}
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if d := p.Decide(policy.Check{Path: fmt.Sprint("services/api/handler", i%distinct), Op: groups.Edit}); !d.Allowed() {
					b.Fatal(d.Reason)
				}
			}
		})
	}
}
