package hushspec

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/policy"
)

func (f *fixture) wantError(file, part string) {
	f.Helper()
	_, err := Import(file, f.root)
	if err == nil || !strings.Contains(err.Error(), part) {
		f.Errorf("got the error %v, want one with %q", err, part)
	}
}

func TestABlockReplacesItsBasesWhole(t *testing.T) {
	f := newFixture(t)
	f.write("team/org.yaml", version+`rules: {forbidden_paths: {patterns: [ledger, "~/a"]}}`)
	f.write("team/base.yaml", version+"extends: org.yaml\nrules: {egress: {default: allow, allow: [old.test]}}")
	for _, strategy := range []string{"", "merge_strategy: merge\n", "merge_strategy: deep_merge\n"} {
		f.write("hush.yaml", version+strategy+"extends: team/base.yaml\nrules: {egress: {allow: [new.test]}}")
		f.load("hush.yaml")
		f.wantNotes("team/org.yaml:2: ")
		f.wantPaths(policy.Deny, groups.Read, "ledger")
		f.wantHosts(policy.Allow, "new.test")
		f.wantHosts(policy.Deny, "old.test")
	}
	f.write("hush.yaml", version+"extends: team/base.yaml\nmerge_strategy: replace")
	f.load("hush.yaml")
	f.wantNotes()
	f.wantPaths(policy.Allow, groups.Read, "ledger")
}

func TestABaseIsFoundBesideTheFileThatASymlinkLeadsTo(t *testing.T) {
	f := newFixture(t)
	f.write("team/org.yaml", version+"rules: {egress: {}}")
	f.write("team/base.yaml", version+"extends: org.yaml")
	f.must(os.Symlink("team/base.yaml", "hush.yaml"))
	f.load("hush.yaml")
	f.wantHosts(policy.Deny, "other.test")
}

func TestWhatHasNoEquivalentIsNamed(t *testing.T) {
	f := newFixture(t)
	f.write("hush.yaml", version+`metadata: {owner: shop}
rules:
  egress: {when: {context: {environment: night}}}
  tool_access: {max_args_size: 4096, when: {}}
  code_execution: {enabled: true}
  computer_use: {mode: observe}
extensions:
  posture: {initial: calm}
`)
	f.load("hush.yaml")
	f.wantNotes("hush.yaml:4: the condition of egress", "hush.yaml:5: tool_access.max_args_size", "hush.yaml:6: code_execution", "hush.yaml:9: the extension")
	f.wantHosts(policy.Deny, "other.test")
}

func TestAMistakeIsAnError(t *testing.T) {
	f := newFixture(t)
	f.write("strict", version)
	for text, want := range map[string]string{
		"":                  "not a HushSpec document",
		"default: allow":    "not a HushSpec document",
		"hushspec: 1.0":     "cannot import the version",
		`hushspec: "2.0.0"`: "cannot import the version",
		version + "extends: https://shop.test/a.yaml":                  "hush.yaml:2:10: import fetches nothing",
		version + "extends: builtin:library/a":                         "built into HushSpec",
		version + "extends: strict":                                    "built into HushSpec",
		version + "extends: strict#sha256:00":                          "pinned digest",
		version + "extends: missing.yaml":                              "cannot read 'missing.yaml'",
		version + "extends: shop":                                      "not a plain file",
		version + "extends: ./hush.yaml":                               "extends itself",
		version + "rules: {egres: {}}":                                 `did you mean "egress"`,
		version + "rules: {egress: }":                                  "has no value",
		version + "rules: {egress: {Enabled: false}}":                  "unknown key",
		version + "rules: {egress: {enabled: no}}":                     "true or false",
		version + "rules: {egress: {default: deny}}":                   "allow, block",
		version + "rules: {egress: {block: [a], block: [b]}}":          "duplicate key",
		version + "rules: {egress: {block: [[a]]}}":                    "expected one value",
		version + "rules: {patch_integrity: {max_additions: -1}}":      "whole number",
		version + "rules: {secret_patterns: {patterns: [{name: a}]}}":  "a severity",
		version + "rules: {shell_commands: {forbidden_patterns: [(]}}": "bad regular expression",
	} {
		f.write("hush.yaml", text)
		f.wantError("hush.yaml", want)
	}
}

func TestLimits(t *testing.T) {
	f := newFixture(t)
	f.write("0.yaml", version)
	for i := range maxBases + 1 {
		f.write(fmt.Sprintf("%d.yaml", i+1), version+fmt.Sprintf("extends: %d.yaml", i))
	}
	f.load("32.yaml")
	f.wantError("33.yaml", "more than 32 bases")

	f.write("large.yaml", version+strings.Repeat("#", maxFileBytes))
	f.wantError("large.yaml", "larger than 1 MiB")

	f.write("notes.yaml", version+"rules: {egress: {allow: ["+strings.Repeat("'*.a.test',", 4000)+"]}}")
	f.wantError("notes.yaml", "larger than 400 KiB")
}

func TestBOMAndCRLFGiveTheSameResult(t *testing.T) {
	f := newFixture(t)
	text := "# Ours.\n" + version + "rules:\n  egress:\n    allow:\n      - shop.test\n      - '*.shop.test'\n"
	f.write("hush.yaml", text)
	f.load("hush.yaml")
	want := f.imported
	f.write("hush.yaml", "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))
	f.load("hush.yaml")
	if !reflect.DeepEqual(f.imported, want) {
		t.Errorf("got %q, want %q", f.imported, want)
	}
}

func TestTextFromTheFileStaysText(t *testing.T) {
	f := newFixture(t)
	const rules = `rules:
  forbidden_paths: {patterns: [ledger, %[1]q], exceptions: [%[1]q]}
  egress: {allow: [%[1]q], block: [%[1]q]}
  tool_access: {block: [%[1]q]}
  secret_patterns: {patterns: [{name: %[1]q, pattern: %[1]q, severity: warn}]}
`
	for _, text := range []string{"a\njail: {net: none}", "a\rb", "a\u2028b", "a\u0085b", "\x1bc", "a'b\"c", "a: b # c", "%s\u202e", "\ufeff\x00"} {
		name := strings.ReplaceAll(text, "\x00", "") + ".yaml"
		f.write(name, version+fmt.Sprintf(rules, text))
		f.load(name)
		f.wantPaths(policy.Deny, groups.Read, "ledger")
		f.wantTools(policy.Deny, text)
		for _, line := range append(strings.Split(f.imported.Text, "\n"), f.imported.Notes...) {
			if quote.Line(line) != line || strings.HasPrefix(line, "jail") {
				t.Errorf("with %q, the output has the line %q", text, line)
			}
		}
	}
}
