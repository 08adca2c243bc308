package tests

import (
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestNoDeleteLetsNoOldFileBecomeGenerated(t *testing.T) {
	testbed.NeedPrograms(t, "git")
	for name, script := range map[string]string{
		"beneath a moved folder":  "mkdir -p x/node_modules; mv old docs x/node_modules/; mv x web; rm -rf web",
		"as a build's output":     "mkdir -p x/dist; mv old docs x/dist/; mv x web; rm -rf web",
		"beside an old marker":    "mv old docs env/; mkdir x; mv env x/venv; mv x web; rm -rf web",
		"in a moved folder":       "mkdir x; mv old docs x/; mv x node_modules; rm -rf node_modules",
		"through a generated one": "mkdir node_modules; mv node_modules x; mv old docs x/; mv x node_modules; rm -rf node_modules",
		"by a new ignore rule":    "mkdir docs/dist; mv old docs/dist/; echo dist >> .gitignore; echo '*' > docs/.gitignore; rm -rf docs",
		"without an ignore file":  "mv kept/.gitignore kept/aside; rm -rf kept",
		"out of the index":        "git rm -rq --cached lib; rm -rf lib",
		"in a new repository":     "git init -q lib; rm -rf lib",
	} {
		t.Run(name, func(t *testing.T) {
			s := testbed.Ordinary().NewSandbox(t, "extends: no-delete", files{
				".gitignore": "/web/node_modules\n/web/dist\n/web/venv\n/node_modules\n.next\n", "env/pyvenv.cfg": "",
				"kept/.gitignore": "!.next\n", "lib/.gitignore": ".tox\n", "lib/.tox/a": "precious",
			})
			s.Host(firstCommit + "; git add -f lib; mkdir docs kept/.next; for f in old docs/a kept/.next/a; do echo precious > $f; done")
			contains(t, s.Sh(script).Stderr, "can be deleted in this sandbox")
			equal(t, "old files", s.Host("grep -rl --exclude-dir=.git precious . | wc -l"), "4\n")
		})
	}
}

func TestNoDeleteLetsABuildClearOutputThatHistoryKeeps(t *testing.T) {
	testbed.NeedPrograms(t, "git")
	open := func(policy string) *testbed.Sandbox {
		s := testbed.Ordinary().NewSandbox(t, policy, files{".gitignore": "dist\ndata\n", "dist/js/a": "a", "data/a": "a", "build/a": "a"})
		s.Host(firstCommit)
		return s
	}
	s := open("extends: no-delete")
	s.Refuses("rm data/a", "disabled_rules: library/no-delete/files")
	s.Refuses("rm build/a", "git-ignored build folders")
	s.Works("rm -rf dist; mkdir dist; echo b > dist/b")
	s.Lacks("dist/js")
	answer(t, s, "undo")
	s.Holds("dist/js/a", "a")

	equal(t, "status without history", s.Do("run", "--history=off", "--policy", "no-delete", "--", "rm", "dist/js/a").Status, 1)
	s.Holds("dist/js/a", "a")
	open("extends: no-delete\nhistory: {exclude: dist}").Refuses("rm dist/js/a", "can be deleted")
	open("extends: no-delete\ndisabled_rules: library/no-delete/files").Works("rm data/a")
}
