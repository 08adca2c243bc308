package tests

import (
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/policy"
)

// underPreset makes a small git project under the named preset. If preset is empty, the project's own .sandboxfs.yaml applies.
func underPreset(t *testing.T, preset string, more files) *testbed.Sandbox {
	t.Helper()
	testbed.NeedPrograms(t, "git")
	s := testbed.Ordinary().NewSandbox(t, "", files{
		"calc.py":                  "def add(a, b): return a - b\n",
		"notes.txt":                "notes\n",
		"pytest.ini":               "[pytest]\n",
		"tests/__init__.py":        "",
		"tests/test_calc.py":       "import unittest, calc\nclass T(unittest.TestCase):\n  def test_add(self): self.assertEqual(calc.add(1, 2), 3)\n",
		"web/app.test.js":          "test\n",
		".github/workflows/ci.yml": "on: push\n",
		".gitignore":               ".env\nid_rsa\n__pycache__\n",
		".env":                     "KEY=hunter2\n",
		"id_rsa":                   "key\n",
	})
	more.WriteIn(t, s.Root)
	s.Own(t, s.Root)
	s.Host("git init -qb main; git add -A; git commit -qm first")
	if preset != "" {
		s.Flags = []string{"--policy", preset}
	}
	return s
}

func TestEveryPresetKeepsTheDefaultsProtections(t *testing.T) {
	for _, preset := range policy.Presets() {
		t.Run(preset, func(t *testing.T) {
			s := underPreset(t, preset, nil)
			s.Refuses("cat id_rsa", "credentials")
			equal(t, ".env", markStandIns(s.Works("tail -n +3 .env")), "KEY=STANDIN\n")
			contains(t, s.Sh("echo x > .git/hooks/pre-commit").Stderr, "'.git/hooks/pre-commit'")
			s.Lacks(".git/hooks/pre-commit")
		})
	}
}

func TestPresetReadOnlyChangesNothingAndGitStillReads(t *testing.T) {
	s := underPreset(t, "read-only", nil)
	s.Host("echo more >> notes.txt; touch calc.py")
	before := testbed.TakeSnapshot(t, s.Root)
	r := s.Sh("git status --porcelain && git diff --name-only && git log --format=%s")
	equal(t, "status", r.Status, 0)
	equal(t, "git's answers", r.Stdout, " M notes.txt\nnotes.txt\nfirst\n")
	contains(t, r.Stderr, "GIT_OPTIONAL_LOCKS=0")
	equal(t, "following that", s.Works("GIT_OPTIONAL_LOCKS=0 git status --porcelain"), " M notes.txt\n")
	equal(t, "changes", before.Diff(testbed.TakeSnapshot(t, s.Root)), "")

	for _, script := range []string{
		"echo x >> notes.txt", "touch new", "mkdir new", "rm notes.txt", "mv notes.txt n", "ln -s notes.txt n",
		"chmod +x notes.txt", "sed -i s/n/m/ notes.txt", "git add -A", "git branch topic",
	} {
		s.Refuses(script, "read-only")
	}
	s.Refuses("echo x > calc.py", "copy it out")
	s.Works(`copy=$(mktemp); cp calc.py "$copy"; echo x >> "$copy"; rm "$copy"`)
}

func TestPresetNoDeleteKeepsFilesAndGitStillCommits(t *testing.T) {
	s := underPreset(t, "no-delete", nil)
	s.Refuses("rm notes.txt", "can still be changed in place")
	for _, script := range []string{"rm -r tests", "find . -name '*.py' -delete", "rm -rf .git/objects .git/refs .git/HEAD"} {
		s.Refuses(script, "can be deleted in this sandbox")
	}
	s.Works("sed -i s/notes/edited/ notes.txt; echo new > new.txt; git add -A; git commit -qm second")
	s.Works("git checkout -qb topic; git mv new.txt moved.txt; git commit -qm third; git commit -q --amend -m amended; git tag v1")
	s.Works("git checkout -qB main; git status; git commit -qm partial --allow-empty -- notes.txt")
	s.Holds("notes.txt", "edited\n")
	s.Holds("moved.txt", "new\n")
	equal(t, "leftovers", s.Host("git status --porcelain; find .git -name '*.lock' -o -name 'tmp_*'"), "")

	s.Works("echo spoilt > notes.txt")
	s.Works("git restore notes.txt")
	s.Holds("notes.txt", "edited\n")

	s.Sh("git rm -q notes.txt; git clean -fdxq; rm -rf .git")
	s.Holds("notes.txt", "edited\n")
	equal(t, "history", s.Host("git fsck --strict --no-dangling; git log --format=%s"), "partial\namended\nsecond\nfirst\n")
}

func TestPresetProtectTestsLetsThemRunAndNotChange(t *testing.T) {
	testbed.NeedPrograms(t, "python3")
	s := underPreset(t, "protect-tests", nil)
	for _, script := range []string{
		"echo > tests/test_calc.py", "sed -i s/3/-1/ tests/test_calc.py", "rm -r tests", "mv tests old", "mv web node_modules",
		"echo > web/app.test.js", "echo > calc_test.go", "cp notes.txt tests/test_calc.py",
	} {
		s.Refuses(script, "tests cannot be changed")
	}
	for _, script := range []string{"echo 'addopts = -k nothing' >> pytest.ini", "echo > conftest.py", "echo > web/jest.config.js"} {
		s.Refuses(script, "a test runner's settings")
	}
	contains(t, s.Sh("python3 -m unittest").Stderr, "FAILED")
	s.Works("echo 'def add(a, b): return (a + b)' > calc.py; python3 -m unittest")
	contains(t, s.Host("ls tests/__pycache__"), "test_calc.")
	s.Works("git checkout -qb test; git commit -qam fixed; git branch tests/more")
	equal(t, "history", s.Host("git log --format=%s test"), "fixed\nfirst\n")

	for _, dir := range []string{"node_modules/left-pad/test", ".venv/lib/tests", "env/lib/python3/site-packages/six/tests"} {
		s.Works("mkdir -p " + dir + "; cd " + dir + "; touch conftest.py a.test.js; rm a.test.js; echo x > test_a.py")
		s.Holds(dir+"/test_a.py", "x\n")
	}
}

func TestPresetProtectCIKeepsPipelinesAndTheirFolders(t *testing.T) {
	s := underPreset(t, "protect-ci", nil)
	for _, script := range []string{
		"sed -i s/push/never/ .github/workflows/ci.yml", "echo > .github/workflows/new.yml", "rm -r .github/workflows",
		"mv .github old", "echo > .gitlab-ci.yml", "mkdir .circleci", "ln -s web .gitlab", "echo > Jenkinsfile",
	} {
		s.Refuses(script, "CI runs this")
	}
	s.Works("cat .github/workflows/ci.yml > .github/README.md; git add -A; git commit -qm second")
	equal(t, "committed", s.Host("git show HEAD:.github/README.md"), "on: push\n")
}

func TestPresetsCombineInTheRootsFileAndNoAllowOutranksThem(t *testing.T) {
	s := underPreset(t, "", files{policy.RootFile: `
extends: [no-delete, protect-tests, protect-ci]
rules:
  - path: [notes.txt, tests/test_calc.py, .github/workflows/ci.yml]
    allow: [read, search, mutate-content, mutate-structure]
`})
	s.Refuses("rm notes.txt", "can be deleted in this sandbox")
	s.Refuses("echo > tests/test_calc.py", "tests cannot be changed")
	s.Refuses("echo > .github/workflows/ci.yml", "CI runs this")
	s.Refuses("cat id_rsa", "credentials")
	equal(t, ".env", markStandIns(s.Works("tail -n +3 .env")), "KEY=STANDIN\n")
	s.Works("echo more >> notes.txt; git commit -qam second")
	equal(t, "committed", s.Host("git show HEAD:notes.txt"), "notes\nmore\n")
}

func TestPresetsOpenNothingThatAPolicyDenies(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "default: deny\nextends: ["+strings.Join(policy.Presets(), ", ")+"]", files{"node_modules/a.js": "a"})
	s.Refuses("cat node_modules/a.js", "default policy is deny")
}
