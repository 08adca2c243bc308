package policy

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// newRoot takes pairs of name and content. Content "-> x" makes a symlink to x.
func newRoot(t testing.TB, files ...string) string {
	t.Helper()
	root := filepath.Join(t.TempDir(), "root")
	testbed.Must(t, os.Mkdir(root, 0o755))
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(root, files[i])
		testbed.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(files[i+1], "-> "); ok {
			testbed.Must(t, os.Symlink(target, path))
		} else {
			testbed.Must(t, os.WriteFile(path, []byte(files[i+1]), 0o644))
		}
	}
	return root
}

// load reads text as p.yaml, beside some other files.
func load(t testing.TB, text string, files ...string) (*Policy, error) {
	t.Helper()
	root := newRoot(t, append(files, "p.yaml", text)...)
	return loadAlone(root, filepath.Join(root, "p.yaml"))
}

// loadAlone gives the last policy of the stack, without the default preset's rules.
func loadAlone(root, flag string) (*Policy, error) {
	stack, err := Load(Spec{Root: root, Flag: flag})
	if err != nil {
		return nil, err
	}
	p := stack[len(stack)-1]
	p.Rules = slices.DeleteFunc(p.Rules, func(r Rule) bool { return strings.HasPrefix(r.ID, BuiltInPrefix) })
	return p, nil
}

func compile(t testing.TB, text string, files ...string) *Rules {
	t.Helper()
	p, err := load(t, text, files...)
	testbed.Must(t, err)
	return Compile(p.Rules, p.Default)
}

// rules is a policy with one rule a line, from line 2.
func rules(entries ...string) string { return "rules:\n- {" + strings.Join(entries, "}\n- {") + "}\n" }

func example(t testing.TB) string {
	data, err := os.ReadFile("../configs/policy.yaml")
	testbed.Must(t, err)
	return string(data)
}

var opsByName = map[string]groups.Op{
	"stat": groups.Stat, "read": groups.Read, "list": groups.List, "grep": groups.Grep,
	"create": groups.Create, "edit": groups.Edit, "append": groups.Append, "mkdir": groups.Mkdir,
	"delete": groups.Delete, "move": groups.Move, "movein": groups.MoveIn, "link": groups.Link,
}

// expect checks lines of the form "OUTCOME OP,OP PATH". An outcome is a verdict
// or hidden. A path that ends in / is a folder.
func expect(t *testing.T, s *Rules, lines ...string) {
	t.Helper()
	for _, line := range lines {
		words := strings.SplitN(line, " ", 3)
		path, dir := strings.CutSuffix(words[2], "/")
		for name := range strings.SplitSeq(words[1], ",") {
			op, ok := opsByName[name]
			if !ok {
				t.Fatalf("unknown operation in %q", line)
			}
			d := s.Decide(Check{Path: path, Op: op, Dir: dir})
			got := d.Verdict.String()
			if d.Hidden && d.Verdict == Deny {
				got = "hidden"
			}
			if got != words[0] {
				t.Errorf("%s %s: got %s (%s), want %s", name, words[2], got, d.Reason, words[0])
			}
		}
	}
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}
