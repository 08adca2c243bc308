package guard

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/policy"
)

// testRoot is a directory to load policies for.
type testRoot struct {
	t   testing.TB
	dir string
}

// newRoot takes pairs of name and content. Content "-> x" makes a symlink to x.
func newRoot(t testing.TB, files ...string) testRoot {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testbed.Must(t, err)
	r := testRoot{t, filepath.Join(dir, "root")}
	testbed.Must(t, os.Mkdir(r.dir, 0o755))
	for i := 0; i < len(files); i += 2 {
		r.write(files[i], files[i+1])
	}
	return r
}

func (r testRoot) path(name string) string { return filepath.Join(r.dir, name) }

func (r testRoot) write(name, content string) {
	r.t.Helper()
	testbed.Must(r.t, os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	if target, ok := strings.CutPrefix(content, "-> "); ok {
		testbed.Must(r.t, os.Symlink(target, r.path(name)))
		return
	}
	testbed.Must(r.t, os.WriteFile(r.path(name), []byte(content), 0o644))
}

// load compiles the policy in file, or with "" the one that the root gets by default.
func (r testRoot) load(file string, s Session) (*Pipeline, error) {
	if file != "" {
		file = r.path(file)
	}
	p, err := policy.Load(policy.Spec{Root: r.dir, Flag: file})
	if err != nil {
		return nil, err
	}
	s.Root = r.dir
	return Compile(p, s)
}

// try compiles text as a trusted policy that lies outside the root.
func (r testRoot) try(text string, s Session) (*Pipeline, error) {
	r.write("../policy.yaml", text)
	return r.load("../policy.yaml", s)
}

func (r testRoot) compile(text string, s Session) *Pipeline {
	r.t.Helper()
	p, err := r.try(text, s)
	testbed.Must(r.t, err)
	return p
}

var opsByName = map[string]groups.Op{
	"stat": groups.Stat, "read": groups.Read, "list": groups.List, "grep": groups.Grep,
	"create": groups.Create, "edit": groups.Edit, "append": groups.Append, "mkdir": groups.Mkdir,
	"delete": groups.Delete, "move": groups.Move, "movein": groups.MoveIn, "link": groups.Link,
}

// expect checks lines of the form "OUTCOME OP,OP PATH". An outcome is allow, ask,
// held, hidden, or the name of the guard that denies. A path that ends in / is a folder.
func expect(t *testing.T, p *Pipeline, lines ...string) {
	t.Helper()
	for _, line := range lines {
		words := strings.SplitN(line, " ", 3)
		path, dir := strings.CutSuffix(words[2], "/")
		for name := range strings.SplitSeq(words[1], ",") {
			op, ok := opsByName[name]
			if !ok {
				t.Fatalf("unknown operation in %q", line)
			}
			d := p.Decide(policy.Check{Path: path, Op: op, Dir: dir})
			got := d.Verdict.String()
			if d.Hidden {
				got = "hidden"
			} else if d.Verdict == policy.Deny {
				got = d.Guard
			} else if d.Verdict == policy.Allow && op.Changes() && p.Holding(path) != nil {
				got = "held"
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
