package hushspec

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/session/sandbox"
	"github.com/sandboxfs/sandboxfs/policy"
)

const version = "hushspec: \"1.0.0\"\n"

// fixture is a working directory for documents, with the root shop/app in it.
type fixture struct {
	*testing.T
	root     string
	imported Imported
	pipeline *guard.Pipeline
}

func newFixture(t *testing.T) *fixture {
	dir := hostpath.Canonical(t.TempDir())
	t.Chdir(dir)
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(dir, "config"))
	t.Setenv("XDG_STATE_HOME", filepath.Join(dir, "state"))
	f := &fixture{T: t, root: filepath.Join(dir, "shop", "app")}
	f.must(os.MkdirAll(f.root, 0o755))
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// write makes a file. $ROOT in its text stands for the root.
func (f *fixture) write(name, text string) {
	f.Helper()
	f.must(os.MkdirAll(filepath.Dir(name), 0o755))
	f.must(os.WriteFile(name, []byte(strings.ReplaceAll(text, "$ROOT", f.root)), 0o644))
}

// load imports a file, and loads the result as a session would.
func (f *fixture) load(name string) {
	f.Helper()
	imported, err := Import(name, f.root)
	f.must(err)
	f.write("imported.yaml", imported.Text)
	s, err := sandbox.Open(sandbox.PolicySpec{Root: f.root, Policy: "imported.yaml"}, sandbox.Options{})
	if err != nil {
		f.Fatalf("%v, in:\n%s", err, imported.Text)
	}
	s.Close()
	f.imported = imported
	f.pipeline = s.Pipeline
}

// loadRules loads a document that has the given text under rules. The text starts on line 2.
func (f *fixture) loadRules(rules string) {
	f.Helper()
	f.write("hush.yaml", version+"rules: "+rules+"\n")
	f.load("hush.yaml")
}

// wantNotes checks that there is one note for each of parts, in order, and that the policy repeats it.
func (f *fixture) wantNotes(parts ...string) {
	f.Helper()
	if len(f.imported.Notes) != len(parts) {
		f.Fatalf("want %d notes, got:\n%s", len(parts), strings.Join(f.imported.Notes, "\n"))
	}
	for i, note := range f.imported.Notes {
		if !strings.Contains(note, parts[i]) || !strings.Contains(f.imported.Text, "#   "+note+"\n") {
			f.Errorf("want a note and a comment with %q, got %q", parts[i], note)
		}
	}
}

func (f *fixture) want(want policy.Verdict, subjects []string, decide func(string) policy.Decision) {
	f.Helper()
	for _, subject := range subjects {
		if got := decide(subject).Verdict; got != want {
			f.Errorf("%q: got %v, want %v, under:\n%s", subject, got, want, f.imported.Text)
		}
	}
}

func (f *fixture) wantPaths(want policy.Verdict, op groups.Op, paths ...string) {
	f.Helper()
	f.want(want, paths, func(path string) policy.Decision {
		return f.pipeline.Decide(policy.Check{Path: path, Op: op, Dir: op == groups.List})
	})
}

// wantHosts only asks the guards. Nothing is looked up or dialled.
func (f *fixture) wantHosts(want policy.Verdict, hosts ...string) {
	f.Helper()
	f.want(want, hosts, func(host string) policy.Decision {
		to, err := guard.ParseDestination(host, "443")
		f.must(err)
		d, _ := f.pipeline.Connect(to)
		return d
	})
}

func (f *fixture) wantTools(want policy.Verdict, tools ...string) {
	f.Helper()
	f.want(want, tools, func(tool string) policy.Decision {
		d, _ := f.pipeline.JudgeCall(&guard.Call{Tool: tool})
		return d
	})
}
