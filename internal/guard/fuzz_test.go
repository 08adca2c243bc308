package guard

import (
	"os"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/policy"
)

// FuzzLoad reads anything as a root's own policy. It must be refused in one
// line, or leave in force all that the default preset refuses.
func FuzzLoad(f *testing.F) {
	example, err := os.ReadFile("../../configs/policy.yaml")
	testbed.Must(f, err)
	for _, seed := range []string{
		string(example), mixedRules(10), allowEverything,
		"\ufeffDefault: ask\r\nextends: [default, base.yaml]\r\n",
		"rules:\n- &r {path: &p ['{a,b}/[!c]?', .git/x], except: *p, hide: yes}\n- *r\n",
		"guards:\n  forbidden_path:\n    additional_patterns: ['*.key']\n",
		"rules:\n\t- path: *.pem\n---\n",
		"rules:\n- path: a\n  id: x\n  ask: read\n  reason: >\n    two\n    lines\n",
	} {
		f.Add(seed)
	}
	root := newRoot(f, ".git/HEAD", "", "base.yaml", "default: allow")
	f.Fuzz(func(t *testing.T, text string) {
		testbed.Must(t, os.WriteFile(root.path(policy.RootFile), []byte(text), 0o644))
		p, err := root.load("", Session{})
		if err != nil {
			if strings.ContainsAny(err.Error(), "\n\x1b") {
				t.Fatalf("the error is not one plain line: %q", err)
			}
			return
		}
		for _, c := range []policy.Check{
			{Path: ".env", Op: groups.Read},
			{Path: "a/.ssh", Op: groups.List, Dir: true},
			{Path: ".git/hooks", Op: groups.Mkdir, Dir: true},
			{Path: ".git/hooks/x", Op: groups.Create},
			{Path: ".git/config", Op: groups.Edit},
			{Path: policy.RootFile, Op: groups.Delete},
		} {
			isHeld := c.Op.Changes() && p.Holding(c.Path) != nil
			if d := p.Decide(c); d.Verdict != policy.Deny && !isHeld || strings.HasPrefix(d.Reason, "the guard "+d.Guard+" failed") {
				t.Fatalf("%+v: got %+v", c, d)
			}
		}
	})
}
