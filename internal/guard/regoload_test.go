package guard

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/policy"
)

func expectNotes(t *testing.T, p *Pipeline, want ...string) {
	t.Helper()
	notes := p.Notes()
	if len(notes) != len(want) {
		t.Fatalf("got the notes %q, want %q", notes, want)
	}
	for i := range want {
		if !strings.Contains(notes[i], want[i]) {
			t.Errorf("got the note %q, want %q", notes[i], want[i])
		}
	}
}

func TestALiteralPatternThatRE2RejectsIsWarnedOfAndNeverMatches(t *testing.T) {
	for _, rules := range []string{
		`bad if regex.match("a(?!b)", name)`,
		`bad if { pattern := "a(?!b)"; regex.match(pattern, name) }`,
		`bad if { some pattern in ["x", "a(?!b)"]; regex.match(pattern, name) }`,
		`pattern := "a(?!b)"` + "\nbad if regex.match(pattern, name)",
		`patterns := {"a(?!b)"}` + "\nbad if regex.match(patterns[_], name)",
		`patterns contains "a(?!b)"` + "\nbad if { some pattern in patterns; regex.match(pattern, name) }",
		`table := [{"re": "a(?!b)", "why": "(unbalanced"}]` + "\nbad if { some row in table; regex.match(row.re, name) }",
		`bad if [1 | regex.match("a(?!b)", name)] != []`,
		`bad if regex.find_n("a(?!b)", name, -1) != []`,
		`bad if regex.find_all_string_submatch_n("a(?!b)", name, -1) != []`,
		`bad if regex.split("a(?!b)", name) != [name]`,
		`bad if regex.replace(name, "a(?!b)", "") != name`,
	} {
		t.Run(rules, func(t *testing.T) {
			p := withRego(t, "default: allow", module(rules+"\nname := input.sandboxfs.path\n",
				candidate("deny", "x", "bad"), candidate("deny", "y", `not bad; name == "other"`)))
			expectNotes(t, p, "a.rego:2: this regular expression never matches")
			expect(t, p, "allow read a", "rules read other")
		})
	}
}

func TestAComputedPatternThatRE2RejectsStillDenies(t *testing.T) {
	computed := addedFile("computed.rego", candidate("deny", "custom/computed/r", on("a")+`; regex.match(data.agentjail.config.re, "a")`))
	literal := addedFile("literal.rego", candidate("deny", "custom/literal/r", `regex.match("(", "a")`))
	p := newRoot(t).compile(`config: {re: "("}`, Session{User: User{Added: []policy.File{computed, literal}}})
	expectNotes(t, p, "literal.rego:3: this regular expression never matches")
	expect(t, p, "rules read a", "allow read b")
}

func TestAFieldThatIsNeverSuppliedIsWarnedOf(t *testing.T) {
	for rules, want := range map[string]string{
		`bad if input.aws_account == "1"`:                       "a.rego:2: 'input.aws_account' is never supplied",
		`bad if input["tool_nme"]`:                              "did you mean 'tool_name'?",
		`bad if { some tool in input.sandboxfs.tool; tool }`:    "'input.sandboxfs.tool' is never supplied",
		`bad if object.get(input, "user", "") == "me"`:          "'input.user'",
		`bad if object.get(input, ["user", "id"], 0) == 1`:      "'input.user'",
		"import input.context\n" + `bad if context.home == "/"`: "'input.context'",
	} {
		t.Run(rules, func(t *testing.T) {
			expectNotes(t, withRego(t, "default: allow", module(rules+"\n", candidate("deny", "x", "bad"))), want)
		})
	}
	supplied := `input.repo_root; input.command_binaries; input.turn_id; input.tool_input.anything; input[_]; object.get(input.tool_input, "x", 1)`
	expectNotes(t, withRego(t, "default: allow", module(candidate("deny", "x", supplied))))
}

func TestAFolderLoadsWithItsResolver(t *testing.T) {
	const resolver = `default decision := {"action": "ask", "rule_id": "resolver/none"}
refusals := [c | some c in candidate; c.action == "deny"]
decision := refusals[0]
`
	r := newRoot(t, "../rules/resolver.rego", module(resolver), "../rules/a.rego", module("always := true\n", candidate("deny", "x", on("a"))))
	p := r.compile("default: allow\nrego: rules", Session{})
	expectNotes(t, p, "resolver.rego:2: this resolver is not run")
	expect(t, p, "rules edit a", "allow edit b")
	for _, rule := range p.NamedRules() {
		if rule.ID == "resolver/none" {
			t.Error("the resolver's id is listed as a rule")
		}
	}

	// A resolver that judges a call by itself would lose its denials.
	for _, condition := range []string{`input.tool_name == "Bash"`, "always", "count(input) > 0"} {
		r.write("../rules/resolver.rego", module(resolver, `decision := {"action": "deny"} if `+condition))
		_, err := r.try("rego: rules", Session{})
		expectError(t, err, "only the resolver defines decision")
	}
}

func TestAnAddedFileMayUseAnyIDThatIsItsOwn(t *testing.T) {
	others := []policy.File{addedFile("other.rego", candidate("deny", "acme/taken", "true"))}
	for id, want := range map[string]string{
		`"custom/mine/a"`:              "",
		`"samples/no-frob"`:            "",
		`"custom/mine/"`:               "names no rule",
		`"custom/other/a"`:             "namespace of another file",
		`"acme/taken"`:                 "already used by 'other.rego'",
		`"library/no-delete/files"`:    "namespace of the built-in rules",
		`"file_policy/agentjail_self"`: "namespace of the built-in rules",
		`input.tool_name`:              "not plain text",
	} {
		file := addedFile("mine.rego", fmt.Sprintf(`candidate contains {"action": "deny", "rule_id": %s}`, id))
		_, err := CheckAdded(file, "mine", others)
		if want == "" {
			testbed.Must(t, err)
		} else {
			expectError(t, err, want)
		}
	}
}

func TestTheMountSuppliesRepoRootOnlyInARepository(t *testing.T) {
	rules := module(candidate("deny", "x", "input.repo_root == input.cwd"))
	r := newRoot(t, "../a.rego", rules)
	expect(t, r.compile("default: allow\nrego: a.rego", Session{}), "allow read a")
	r.write(".git/HEAD", "")
	expect(t, r.compile("default: allow\nrego: a.rego", Session{}), "rules read a")
}
