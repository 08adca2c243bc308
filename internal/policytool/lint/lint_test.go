package lint

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/policy"
)

// subject compiles a policy for a repository called project, which holds the folder sandbag and the file Makefile.
func subject(t testing.TB, text string) Subject {
	t.Helper()
	root := filepath.Join(t.TempDir(), "project")
	file := filepath.Join(root, "..", "p.yaml")
	for _, err := range []error{
		os.MkdirAll(filepath.Join(root, "sandbag"), 0o755), os.Mkdir(filepath.Join(root, ".git"), 0o755),
		os.WriteFile(filepath.Join(root, "Makefile"), nil, 0o644), os.WriteFile(file, []byte(text), 0o644),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	p, err := policy.Load(root, file)
	if err != nil {
		t.Fatal(err)
	}
	pipeline, err := guard.Compile(p, guard.Session{Root: root})
	if err != nil {
		t.Fatal(err)
	}
	return Subject{root, p.Rules, pipeline, func(path string) (exists, isDir bool) {
		info, err := os.Lstat(filepath.Join(root, path))
		return err == nil, err == nil && info.IsDir()
	}}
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
		{"", "docs, deny: read | docs/public, allow: read", ""},

		{"", "'a/**', deny: mutate-content", "write-without-delete 1 delete a/example allow"},
		{"", "a, allow: [read, delete]", "write-without-delete 1 delete a allow"},
		{"", "a, deny: write | '**', deny: delete", ""},
		{"", "sandbag, deny: copy", "deny-copy 1 read sandbag/example allow"},
		{"", "a, deny: [copy, read]", ""},

		{"", "'sandbx/a/**', deny: read", "misspelt-prefix 1 read a/example allow"},
		{"", "sandbox/sandbox/a, deny: read", "misspelt-prefix 1 read a allow"},
		{"", "project/a, deny: delete", "misspelt-prefix 1 delete a allow"},
		{"", "a, except: snadbox/a/b, deny: read", "misspelt-prefix 1 read a/b deny"},
		{"", "[sandbag/a, inbox/a, sandbx], deny: read", ""},
	} {
		text := "rules:\n- {path: " + strings.ReplaceAll(c.rules, " | ", "}\n- {path: ") + "}\n"
		if c.extends != "" {
			text += "extends: " + c.extends
		}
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
