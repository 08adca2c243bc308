package lint

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/session/sandbox"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/policy"
)

// subject opens a repository called project under a policy. It holds the folder sandbag, the file Makefile, and the given files.
func subject(t testing.TB, text string, files ...string) *sandbox.Sandbox {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", dir)
	tree := testbed.Files{"p.yaml": text, "project/sandbag/": "", "project/.git/": "", "project/Makefile": ""}
	for _, file := range files {
		tree["project/"+file] = ""
	}
	tree.WriteIn(t, dir)
	s, err := sandbox.Open(sandbox.PolicySpec{Root: filepath.Join(dir, "project"), Policy: filepath.Join(dir, "p.yaml")}, sandbox.Options{})
	testbed.Must(t, err)
	t.Cleanup(s.Close)
	return s
}

func TestANearMissGetsTheLineToWrite(t *testing.T) {
	files := []string{
		"src/a.go", "src/lib/b.go", "docs/a.md", "config/secret.txt", "cafe\u0301/menu", "k/ID.PEM", "node_modules/x/dist/a", "app/$id/page.tsx", "My Files/a",
		".github/workflows/ci.yml", "packages/api/migrations/1.sql", "packages/api/package.json", "data1/a", "list/main.ts",
	}
	for rule, want := range map[string]string{
		"path: Src":                             "write path: 'src'",
		"path: 'SRC/**'":                        "write path: 'src/**'",
		"path: '*.pem'":                         "write path: '*.PEM'",
		"path: caf\u00e9":                       "write path: 'cafe\u0301'",
		"path: secret.txt":                      "write path: '**/secret.txt'",
		"path: lib/":                            "write path: '**/lib/'",
		"path: 'src/*'":                         "write path: 'src/**'",
		"path: 'src/b*.go'":                     "write path: 'src/**/b*.go'",
		"path: '.github/*.yml'":                 "write path: '.github/**/*.yml'",
		"path: 'api/*.sql'":                     "write path: '**/api/**/*.sql'",
		"path: '*/1.sql'":                       "write path: '**/1.sql'",
		"path: 'github/**'":                     "write path: '.github/**'",
		"path: '.github/workflow/**'":           "write path: '.github/workflows/**'",
		"path: '.github/workflows/*.yaml'":      "write path: '.github/workflows/*.yml'",
		"path: '**/migration/**'":               "write path: '**/migrations/**'",
		"path: 'pakages/api/migrations/**'":     "write path: 'packages/api/migrations/**'",
		"path: 'packages/api/migartions'":       "write path: 'packages/api/migrations'",
		"path: '**/package.json', ask: change":  "add except: '**/node_modules/**'",
		"path: 'src/**', allow: edit":           "write allow: [edit, read, search]; or, if this is meant, add deny: [read]",
		"path: '^src/.*'":                       "write path: 'src/**'",
		"path: 'src/.*'":                        "write path: 'src/**'",
		"path: '(src|docs)/'":                   "write path: '{src,docs}/'",
		`path: 'src\*'`:                         "write path: 'src/**'",
		`path: 'C:/work/src'`:                   "write path: '**/src'",
		"path: '${ROOT}/src'":                   "write path: 'src'",
		"path: '$PROJECT/future'":               "write path: 'future'",
		`path: '%CD%/src'`:                      "write path: 'src'",
		"path: src docs":                        "write path: ['src', 'docs']",
		"path: 'src,docs'":                      "write path: ['src', 'docs']",
		"path: 'src; docs'":                     "write path: ['src', 'docs']",
		"path: src, deny: write":                "write deny: [change]",
		"path: src, ask: mutate-content":        "write ask: [change]",
		"path: src, deny: delete":               "write deny: [delete, move]",
		"path: src, ask: delete":                "write ask: [delete, move]",
		"path: src, deny: [edit, delete, move]": "write deny: [append, delete, edit, move]",

		"path: [src, docs/, '*.go', future, 'future/**', '*.rs', dist, ./secret.txt]": "",
		"path: ['app/$id', My Files, Not Yet, '{src,future}', 'docs/*']":              "",
		"path: [data2, list/main.js, '**/*.yaml', '**/*.yml']":                        "",
		"path: '**/package.json', except: '**/node_modules/**', ask: change":          "",
		"path: src, allow: write, deny: read":                                         "",
		"path: '**', deny: delete":                                                    "",
		"path: src, deny: [edit, append, delete, move]":                               "",
		"path: src, allow: [read, search, append]":                                    "",
	} {
		if !strings.Contains(rule, "deny:") && !strings.Contains(rule, "ask:") && !strings.Contains(rule, "allow:") {
			rule += ", deny: change"
		}
		var fixes []string
		for _, f := range Warnings(subject(t, "rules: [{"+rule+"}]", files...)) {
			fixes = append(fixes, string(f.Fix))
		}
		if got := strings.Join(fixes, "\n"); got != want {
			t.Errorf("%s: got %q, want %q", rule, got, want)
		}
	}
}

func TestAFindingReadsAsOneLine(t *testing.T) {
	for text, want := range map[string]string{
		"rules: [{path: secret, deny: change}]":                           "warning: 'secret' matches nothing: did you mean 'secrets'? write path: 'secrets'",
		"rules: [{path: deep, deny: change}]":                             "'deep' matches nothing: it matches only at the top; write path: '**/deep'",
		"rules: [{path: [src, secrets], deny: write}]":                    "the rule on 'src', 'secrets' has deny: [write]",
		"guards: {forbidden_path: {additional_patterns: Secrets}}":        "letter case and Unicode form count; under additional_patterns, write 'secrets'",
		"rules: [{path: src, deny: read}, {path: src/deep, allow: read}]": "note: the allow on 'src/deep' is more specific",
	} {
		found := Warnings(subject(t, text, "secrets/a", "src/deep/a"))
		if len(found) != 1 || !strings.Contains(found[0].Line(), want) {
			t.Errorf("%s: got %+v", text, found)
		}
	}
}

func TestAMisnamedPolicyFileIsReported(t *testing.T) {
	for _, name := range []string{".sandboxfs.yml", "sandboxfs.yaml", ".Sandboxfs.YAML"} {
		found := Warnings(subject(t, "default: allow", name))
		if len(found) != 1 || found[0].Line() != name+": warning: this file is not read; rename it to .sandboxfs.yaml" {
			t.Errorf("%s: got %+v", name, found)
		}
	}
}

func TestWarnings(t *testing.T) {
	// Rules are parted by |. A warning is its check, its rule's number and its example.
	for _, c := range []struct{ extends, rules, want string }{
		{"", "a, allow: read | a, deny: read", "never-wins 1 read a deny"},
		{"", "a, deny: read | 'a/**', allow: read", "never-wins 1 read a allow"},
		{"", "'a/**', deny: read, final: true | a/b, allow: read", "never-wins 2 read a/b deny"},
		{"", "a, hide: true | 'a/b/*.c', ask: read", "never-wins 2 read a/b/example.c deny"},
		{"", "'*.pem', deny: read, final: true | keys/id.pem, allow: read", "never-wins 2 read keys/id.pem deny"},
		{"", "a, allow: [read, search], deny: read", "never-wins 1 read a deny"},
		{"", "a/b, except: a, deny: read", "never-wins 1 read a/b allow"},
		{"", ".sandboxfs, allow: write", "never-wins 1 edit .sandboxfs deny"},
		{"default", ".env.local, allow: read", "never-wins 1 read .env.local deny"},
		{"default", ".env, allow: read", "never-wins 1 read .env deny"},
		{"read-only", "'out/**', allow: [read, mutate-content]", "never-wins 1 edit out/example deny"},
		{"default", ".env, deny: read | .env.example, allow: read", ""},
		{"no-delete", "src, allow: [read, mutate-content, mutate-structure]", ""},
		{"", "'a/**', allow: read | 'a/example*', deny: read", ""},
		{"", "a, except: a/b, deny: read, final: true | a/b, allow: read", ""},
		{"", "a, allow: mutate-structure, deny: delete", ""},

		{"", "'**/.env', deny: read | 'inbox/**', allow: read", "allow-outranks-deny 2 read inbox/.env allow"},
		{"", "'*.pem', deny: read | 'docs/public/*', allow: read", "allow-outranks-deny 2 read docs/public/example.pem allow"},
		{"", "'keys/**', deny: read | '*.generated.go', allow: read", "allow-outranks-deny 2 read keys/example.generated.go allow"},
		{"", "'a/*/key', deny: read | a/public, allow: read", "allow-outranks-deny 2 read a/public/key allow"},
		{"", "'*.key', deny: read | 'id_public*', allow: read", "allow-outranks-deny 2 read id_publicexample.key allow"},
		{"", "'**/.env', deny: read, final: true | 'inbox/**', allow: read", ""},
		{"", "'**/.env', except: inbox, deny: read | 'inbox/**', allow: read", ""},
		{"", "'**/.env', deny: read | 'inbox/**', allow: search", ""},
		{"", "'**/.env', deny: read | 'in/**', allow: read", ""},
		{"", "'**/.env', deny: read | [README.md, Makefile], allow: read", ""},
		{"", "'**/.env', deny: read | 'inbox/**', allow: read | 'inbox/**/.env', deny: read", ""},
		{"default", "'**/.env', deny: read | 'inbox/**', allow: read", ""},
		{"", "docs, deny: read | docs/public, allow: read", "allow-outranks-deny 2 read docs/public allow"},
		{"", "docs, except: docs/public, deny: read | docs/public, allow: read", ""},

		{"", "'a/**', deny: mutate-content", "write-without-delete 1 delete a/example allow"},
		{"", "a, allow: [read, delete]", "write-without-delete 1 delete a allow"},
		{"", "a, deny: [write, append, move] | '**', deny: delete", ""},
		{"", "sandbag, deny: copy", "deny-copy 1 read sandbag/example allow"},
		{"", "a, deny: [copy, read]", ""},

		{"", "'sandbx/a/**', deny: read", "misspelt-prefix 1 read a/example allow"},
		{"", "sandbox/sandbox/a, deny: read", "misspelt-prefix 1 read a allow"},
		{"", "project/a, deny: [delete, move]", "misspelt-prefix 1 delete a allow"},
		{"", "a, except: snadbox/a/b, deny: read", "misspelt-prefix 1 read a/b deny"},
		{"", "[sandbag/a, inbox/a, sandbx], deny: read", ""},
	} {
		text := "rules:\n- {path: " + strings.ReplaceAll(c.rules, " | ", "}\n- {path: ") + "}\n"
		text += "extends: " + cmp.Or(c.extends, "none")
		var got []string
		for _, f := range Warnings(subject(t, text)) {
			line := 0
			_, _ = fmt.Sscanf(string(f.Source), "p.yaml:%d", &line)
			got = append(got, fmt.Sprintln(f.Check, line-1, f.Tool, f.Example, f.Verdict))
		}
		if got := strings.TrimSpace(strings.Join(got, "")); got != c.want {
			t.Errorf("%s\ngot  %s\nwant %s", text, got, c.want)
		}
	}
}

func TestWhatShipsHasNoWarning(t *testing.T) {
	example, err := os.ReadFile("../../../configs/policy.yaml")
	if err != nil {
		t.Fatal(err)
	}
	texts := []string{string(example), "extends: [" + strings.Join(policy.Presets(), ", ") + "]"}
	for _, preset := range policy.Presets() {
		texts = append(texts, "extends: "+preset)
	}
	for _, text := range texts {
		if found := Warnings(subject(t, text)); found != nil {
			t.Errorf("%s: %+v", text, found)
		}
	}
}

// large is 10,000 rules, half of them denies.
func large(deny, allow string) string {
	var text strings.Builder
	text.WriteString("rules:\n")
	for i := range 5000 {
		rules := fmt.Sprintf("- {path: '%s', deny: read}\n- {path: '%s', allow: read}\n", deny, allow)
		text.WriteString(strings.ReplaceAll(rules, "#", fmt.Sprint(i)))
	}
	return text.String()
}

func TestWhereEveryAllowCrossesEveryDenyTheReportIsBounded(t *testing.T) {
	found := Warnings(subject(t, large("**/k#", "packages/p#/**")))
	if len(found) != 5000*maxOutranked || slices.ContainsFunc(found, func(f Finding) bool { return f.Check != "allow-outranks-deny" }) {
		t.Errorf("got %d warnings", len(found))
	}
}
