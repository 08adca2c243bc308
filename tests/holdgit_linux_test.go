package tests

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// forEachGit runs a test with the system's git, and with the one that current-git on PATH is a symlink to.
func forEachGit(t *testing.T, test func(t *testing.T, use func(*testbed.Sandbox))) {
	for _, name := range []string{"git", "current-git"} {
		t.Run(name, func(t *testing.T) {
			testbed.NeedPrograms(t, name)
			program, err := exec.LookPath(name)
			must(t, err)
			program, err = filepath.EvalSymlinks(program)
			must(t, err)
			test(t, func(s *testbed.Sandbox) { prependPath(s, filepath.Dir(program)) })
		})
	}
}

// withTestsOnABranch gives a repository on main, whose branch feat changes, adds and removes a test.
func withTestsOnABranch(t *testing.T, policy string) *testbed.Sandbox {
	t.Helper()
	testbed.NeedPrograms(t, "git")
	s := testbed.Ordinary().NewSandbox(t, policy, files{"tests/changed": "1\n", "tests/removed/a": "1\n"})
	s.Host(firstCommit + `; git checkout -qb feat; echo 2 > a; echo 2 > tests/changed; echo 2 > tests/added; git rm -qr tests/removed
		git add -A; git commit -qm second; git checkout -q main`)
	return s
}

func TestACheckoutAcrossProtectedFilesIsWholeInside(t *testing.T) {
	for _, policy := range []string{
		"extends: protect-tests", "rules: {path: tests, deny: [mutate-content, delete]}", "rules: {path: tests, ask: [mutate-content, mutate-structure]}",
	} {
		t.Run(policy, func(t *testing.T) {
			s := withTestsOnABranch(t, policy)
			const show = "git status -s; grep -r . a tests | sort"
			const onFeat = "a:2\ntests/added:2\ntests/changed:2\n"
			check := untouched(t, s.Root+"/tests/changed")
			equal(t, "inside", succeeds(t, s, "git checkout -q feat; "+show), onFeat)
			s.Lacks("tests/added")
			succeeds(t, s, "echo more >> b; git commit -qam more; git checkout -q main")
			equal(t, "the commit", s.Host("git show --format= --name-only feat"), "b\n")
			equal(t, "held after switching back", heldChanges(t, s), "")
			succeeds(t, s, "git merge -q feat")
			check()
			answer(t, s, "accept", "--all")
			equal(t, "on the host", s.Host(show), onFeat)
		})
	}
}

func TestOnlyACheckoutBringsAChangeToAProtectedFile(t *testing.T) {
	testbed.NeedPrograms(t, "perl")
	const impostor = `cp $(command -v perl) ~/git; echo 'unlink "tests/changed", "tests/removed/a"; open F, ">tests/changed"; print F "own"' > checkout
		~/git checkout`
	for name, c := range map[string]struct{ script, reason string }{
		"git apply":   {"git diff main feat -- tests | git apply", "only a checkout or a merge"},
		"git rm":      {"git rm -q tests/changed", "tests"},
		"git mv":      {"git mv tests/changed moved", "tests"},
		"an impostor": {impostor, "does not match what git was checking out"},
	} {
		t.Run(name, func(t *testing.T) {
			s := withTestsOnABranch(t, "extends: protect-tests")
			defer untouched(t, s.Root+"/tests")()
			s.Sh(c.script)
			contains(t, answer(t, s, "log", "--denied"), c.reason)
			equal(t, "inside", s.Works("grep -r . tests | sort"), "tests/changed:1\ntests/removed/a:1\n")
			equal(t, "held", heldChanges(t, s), "")
		})
	}
}

func TestGitRemovesNoFileThatItMayNotCreateAgain(t *testing.T) {
	s := withTestsOnABranch(t, "rules: {path: tests, deny: [mutate-content]}")
	equal(t, "inside", succeeds(t, s, "git checkout -q feat; cat tests/changed"), "2\n")
	s.Holds("tests/changed", "1\n")
}

func TestAHeldCheckoutGivesNoRightToEdit(t *testing.T) {
	s := withTestsOnABranch(t, "extends: protect-tests")
	succeeds(t, s, "git checkout -q feat")
	for _, script := range []string{"echo x > tests/changed", "rm tests/added", "mv tests/added x"} {
		s.Refuses(script, "tests")
	}
}

func TestATrackedCredentialFileShowsOnlyWhatGitHas(t *testing.T) {
	testbed.NeedPrograms(t, "git")
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "", files{".env.test": "PORT=1\n"})
		s.Host(firstCommit + "; git checkout -qb next; echo PORT=2 > .env.test; git commit -qam next; git checkout -q main")
		s.Works("git add -A; git switch -q next")
		s.Holds(".env.test", "PORT=2\n")

		s.Host("echo KEY=secret >> .env.test")
		equal(t, "inside", s.Works("cat .env.test; git diff; git stash -q; sandboxfs grep -F secret .env.test || true"), "PORT=2\n")
		contains(t, s.Works("sandboxfs grep --content -F PORT"), ".env.test:1:PORT=2")
		isHeld(t, s, "echo MODE=1 >> .env.test", ".env.test")
		s.Holds(".env.test", "PORT=2\nKEY=secret\n")
		equal(t, "status of accept", s.Do("accept", "--all").Status, 1)
	})
}

func TestTrackingACredentialFileFromInsideShowsNothing(t *testing.T) {
	s := withRepository(t, testbed.Ordinary())
	s.Host("echo KEY=secret > .env")
	r := s.Sh(`git add -f .env; git add -fN .env; cat .env
		git update-index --add --cacheinfo 100644,$(echo x | git hash-object -w --stdin),.env; cat .env; git diff; git stash; git checkout .env`)
	omits(t, r.Stdout+r.Stderr, "KEY=secret")
	s.Holds(".env", "KEY=secret\n")
}

func TestTheSandboxCannotHaveGitOnTheHostTrackASecret(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "extends: default\nrules: [{path: private, deny: [read]}]", files{".gitignore": ".env\nprivate\n"})
	s.Host(firstCommit + "; git worktree add -q ../other; mkdir private; echo KEY=secret | tee .env private/a ../other/.env")
	const add = "git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:a),"
	for _, script := range []string{
		add + ".env", "git add -fN private/a", "git -c core.splitIndex=true update-index --split-index; " + add + ".env",
		`printf "100644 $(git rev-parse HEAD:a) 2\t.env\n" | git update-index --index-info`, "GIT_INDEX_FILE=.git/worktrees/other/index " + add + ".env",
	} {
		contains(t, s.Sh(script).Stderr, "git would start to track", ".gitignore")
		omits(t, s.Host("git ls-files; git -C ../other ls-files"), ".env", "private")
	}
}

func TestACheckoutThatTracksTheHostsSecretLeavesItAlone(t *testing.T) {
	for _, version := range []string{"2", "4"} {
		s := testbed.Ordinary().NewSandbox(t, "", files{".gitignore": ".env\n"})
		s.Host(firstCommit + "; git checkout -qb other; echo x > .env; git add -f .env; git commit -qm env; git checkout -q main")
		s.Host("echo KEY=secret > .env; git update-index --index-version " + version)
		succeeds(t, s, "git checkout -q other")
		omits(t, s.Host("echo 2 > b; git commit -qam mine; git restore .; git reset -q --hard; git fsck; git log -p --all"), "KEY=secret")
		equal(t, "the commit", s.Host("git show HEAD:b"), "2\n")
		s.Holds(".env", "KEY=secret\n")
	}
}

func TestAnUnreadableFileThatTheHostTracksStaysTracked(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "extends: default\nrules: [{path: private, deny: [read]}]", files{"private/a": "1\n", ".env.test": "A=1\n"})
	s.Host(firstCommit + "; echo B=2 >> .env.test")
	equal(t, "status", s.Sh("git rm -rfq --cached . && git reset -q").Status, 0)
	s.Host("git restore .env.test")
	equal(t, "status", s.Sh("rm .git/index && git reset -q").Status, 0)
	equal(t, "entries and their marks", s.Host("git ls-files -v .env.test private"), "H .env.test\nH private/a\n")
}

func TestAPackagesCredentialNamesAreOrdinaryFiles(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{"node_modules/a/.env": "A=1\n", "node_modules/a/.vscode/settings.json": "{}"})
	s.Works("cat node_modules/a/.env; cp -r node_modules/a node_modules/b; rm -r node_modules/a; mkdir -p .env/bin; echo A= > .env.sample")
	s.Holds("node_modules/b/.env", "A=1\n")
	s.Lacks("node_modules/a")
}

func TestAHeldCheckoutFollowsThePersonsOwnGitCommands(t *testing.T) {
	s := withTestsOnABranch(t, "extends: protect-tests")
	contains(t, runWith(s, "git checkout -q feat").Stderr, "git has the sandbox's version of tests/added", "git commit -a would revert")
	contains(t, answer(t, s, "diff"), "git commit -a would revert")
	s.Host("git checkout -qf main")
	equal(t, "inside", s.Works("git status -s; grep -r . tests | sort"), "tests/changed:1\ntests/removed/a:1\n")
	equal(t, "held", heldChanges(t, s), "")
}

func TestAHeldTodoEndsWithItsRebase(t *testing.T) {
	s := withTestsOnABranch(t, "")
	isHeld(t, s, "git checkout -q feat; GIT_SEQUENCE_EDITOR='sed -i 1s/pick/edit/' git rebase -qi -x true --root", ".git/rebase-merge/git-rebase-todo")
	s.Host("git rebase --abort")
	omits(t, s.Works("git status"), "rebas")
	equal(t, "held", heldChanges(t, s), "")
}

func TestGitIsToldWhyAFolderCannotMove(t *testing.T) {
	testbed.NeedPrograms(t, "git")
	s := testbed.Ordinary().NewSandbox(t, "", files{"pkg/.vscode/tasks.json": "{}"})
	s.Host(firstCommit)
	contains(t, s.Sh("git mv pkg moved").Stderr, "held files in it", "move it with mv")
	s.Holds("pkg/.vscode/tasks.json", "{}")
}

func TestNoDeleteKeepsAWorktreeSound(t *testing.T) {
	s := withTestsOnABranch(t, "extends: no-delete")
	s.Host("git worktree add -q wt feat")
	s.Sh("git worktree remove wt")
	equal(t, "status on the host", s.Host("git -C wt status -s"), "")
}
