package tests

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

const firstCommit = "git init -q -b main; echo a > a; echo b > b; git add .; git commit -qm first"

func withRepository(t *testing.T, u testbed.User) *testbed.Sandbox {
	t.Helper()
	testbed.NeedPrograms(t, "git")
	s := u.NewSandbox(t, "", nil)
	s.Host(firstCommit)
	return s
}

// isSound is a script that fails if the repository lacks an object that its refs or its index need.
const isSound = "git fsck --no-dangling --no-progress 2>&1 | grep -v '^notice:' && exit 1; git log --all >/dev/null; git diff >/dev/null; "

func TestGitStaysSoundWhateverThePersonDoesBeforeUndo(t *testing.T) {
	const goesBack, stays = "restore  .git/: all of it, and HEAD moves from main at ", "leave    .git/: none of it goes back, and HEAD stays "
	for person, c := range map[string]struct{ says, subjects, status string }{
		"true":                              {goesBack, "first", ""},
		"touch a b; git status":             {goesBack, "first", " M a\n"},
		"git branch keep":                   {goesBack, "first", ""},
		"echo 1 >> b; git add b":            {stays, "agent first", " M a\nM  b\n"},
		"git gc -q":                         {stays, "agent first", " M a\n"},
		"git switch -qc other":              {stays, "agent first", " M a\n"},
		"echo 1 >> b; git commit -qam mine": {stays, "mine agent first", " M a\n"},
	} {
		t.Run(person, func(t *testing.T) {
			s := withRepository(t, testbed.Ordinary())
			s.Works("echo agent >> a; git commit -qam agent")
			made := s.Host("git rev-parse HEAD")
			s.Host(person)
			contains(t, s.Do("undo").Stdout, c.says)
			equal(t, "the log", s.Host(isSound+"git log --format=%s | xargs"), c.subjects+"\n")
			equal(t, "the status", s.Host("git status -s"), c.status)
			s.Host("git cat-file -e " + made)
		})
	}
}

func TestARefreshedIndexIsNobodysChange(t *testing.T) {
	s := withRepository(t, testbed.Ordinary())
	s.Mount()
	s.Works("echo agent >> a; git add a")
	s.Host("touch b; git status")
	s.Works("git commit -qm agent; echo staged > c; git add c")
	s.Host("touch b; git status")
	contains(t, undone(t, s, 0), "restore  .git/: all of it")
	equal(t, "git", s.Host(isSound+"git status -s; git log --format=%s"), "first\n")
}

func TestUndoPullsNothingFromUnderThePersonsCheckout(t *testing.T) {
	const branch = "git switch -qc feat; echo 1 >> a; git commit -qam one; git switch -q main"
	for name, c := range map[string]struct{ agent, person, says, in string }{
		"a branch":         {"git branch feat", "git switch -q feat", "has checked out feat at ", "."},
		"another worktree": {branch, "git worktree add -q ../review feat", "has checked out feat at ", "../review"},
		"a commit":         {"echo 1 >> a; git add a", "git commit -qm mine", "has committed or switched", "."},
		"a later commit":   {"git commit -q --allow-empty -m one", "git commit -q --allow-empty -m mine", "'mine'; --force would take", "."},
	} {
		t.Run(name, func(t *testing.T) {
			s := withRepository(t, testbed.Ordinary())
			s.Works(c.agent)
			s.Host(c.person)
			contains(t, undone(t, s, 1), "none of it goes back", c.says)
			equal(t, "what is staged", s.Host("cd "+c.in+"; git diff --cached --name-only HEAD"), "")
		})
	}
}

func TestFilesThatDescribeTheObjectsStayWithThem(t *testing.T) {
	for name, c := range map[string]struct{ before, agent, person string }{
		"shallow": {
			"git init -q -b main up; for i in 1 2; do git -C up commit -q --allow-empty -m $i; done",
			"git fetch -q --depth 1 file://$PWD/up main:refs/remotes/up/main", "git branch keep $(git rev-parse up/main)",
		},
		"commit graph": {
			"git branch old $(git commit-tree -m old HEAD^{tree}); git commit-graph write --reachable; git branch -D old",
			"git commit-graph write --reachable; git tag new", "git prune",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := withRepository(t, testbed.Ordinary())
			s.Host(c.before)
			s.Works(c.agent)
			s.Host(c.person)
			contains(t, undone(t, s, 0), "restore  .git/: all of it")
			s.Host(isSound)
		})
	}
}

func TestLookingAtGitBetweenTwoUndosIsNoChange(t *testing.T) {
	s := withRepository(t, testbed.Ordinary())
	s.Works("echo 1 >> a; git commit -qam one; sandboxfs checkpoint; echo 2 >> a; git commit -qam two")
	undone(t, s, 0, "--last")
	s.Host("touch b; git status")
	undone(t, s, 0)
	equal(t, "git", s.Host(isSound+"git status -s; git log --format=%s"), "first\n")
}

func TestGitInsideKeepsThePersonsOtherWorktrees(t *testing.T) {
	testbed.NeedPrograms(t, "git")
	s := onLaptop(t, testbed.Ordinary(), files{"other/": ""})
	s.Host(firstCommit + "; git worktree add -q ../other -b other; git worktree add -q ~/third -b third")
	equal(t, "what shows of them", runWith(s, "git worktree prune; ls -A ../other; ls -A ~/third").Stdout, ".git\n.git\n")
	s.Host("git -C ../other status; git -C ~/third status")
}

func TestWhatThePersonCommitsDuringTheSessionKeepsTheGitDirectory(t *testing.T) {
	s := withRepository(t, testbed.Ordinary())
	s.Mount()
	s.Works("echo 1 >> a; git commit -qam one")
	s.Host("echo mine >> b; git commit -qam mine")
	s.Do("checkpoint", "after")
	s.Works("echo 2 >> a; git commit -qam two")
	contains(t, undone(t, s, 1, "--dry-run"), "none of it goes back", "someone else changed it during the session")
	undone(t, s, 0, "--since", "after")
	equal(t, "git", s.Host(isSound+"git status -s; git log --format=%s | xargs"), "mine one first\n")
}

func TestObjectsThatTheSessionRemovedComeBackEvenIfTheRestStays(t *testing.T) {
	s := withRepository(t, testbed.Ordinary())
	lost := strings.TrimSpace(s.Host("git switch -qc unpushed; echo w > w; git add w; git commit -qm work; git rev-parse HEAD; git switch -q main"))
	s.Sh("git branch -D unpushed; git reflog expire --expire=now --all; git gc -q --prune=now")
	s.Host("! git cat-file -e " + lost + "; echo mine >> b; git commit -qam mine")
	contains(t, undone(t, s, 1), "restore  .git/objects/: ", "leave    .git/: ")
	equal(t, "the lost work", s.Host(isSound+"git show "+lost+":w"), "w\n")
}

func TestARefIsNotPutBackWithoutItsObjects(t *testing.T) {
	s := withRepository(t, testbed.Ordinary())
	s.Host("git branch unpushed $(git commit-tree -m work HEAD^{tree})")
	s.Sh("git branch -D unpushed")
	s.Host("git prune --expire=now")
	contains(t, undone(t, s, 1, "--force"), "none of it goes back", "which is gone")
	s.Host(isSound)
}

func TestNestedRepositoriesAndSubmodulesAreJudgedOneByOne(t *testing.T) {
	s := withRepository(t, testbed.Ordinary())
	s.Host("mkdir nested ../upstream; (cd nested; " + firstCommit + "); (cd ../upstream; " + firstCommit + `)
		git clone -q --bare nested bare.git; git -c protocol.file.allow=always submodule -q add ../upstream sub; git commit -qm sub`)
	s.Works(`for d in nested sub; do echo agent >> $d/a; git -C $d commit -qam agent; done; git commit -qm agent sub
		git -C nested push -q ../bare.git main; mkdir made kept; for d in made kept; do (cd $d; git init -q; git commit -q --allow-empty -m new); done`)
	s.Host("git -C sub commit -q --allow-empty -m mine; git -C kept branch mine")
	contains(t, undone(t, s, 1), "restore  .git/: all", "restore  nested/.git/: all", "restore  bare.git/: all", "remove   made/.git/: all",
		"leave    .git/modules/sub/: none", "leave    kept/.git/: none")
	equal(t, "the tips", s.Host("for d in . nested bare.git sub kept; do (cd $d; git fsck --no-progress >/dev/null; git log -1 --format=%s); done | xargs"),
		"sub first first mine new\n")
	s.Lacks("made")
}

func TestALinkedWorktreesRepositoryHasHistoryToo(t *testing.T) {
	testbed.NeedPrograms(t, "git")
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{"main/": ""})
		s.Host("cd ../main; " + firstCommit + "; git branch unpushed $(git commit-tree -m work HEAD^{tree}); git worktree add -q ../root -b agent")
		const refs = "git for-each-ref"
		before := s.Host(refs)
		r := runWith(s, "echo 1 >> a; git commit -qam agent; git branch -D unpushed; git reflog expire --expire=now --all; git gc -q --prune=now")
		contains(t, r.Stderr, "../main/.git/: ", "with 1 commit: ")
		after := s.Host(refs)
		contains(t, s.Do("diff").Stdout, "Folded ../main/.git/: ", "+1\n")
		contains(t, s.Do("diff", "--stat", "../main/.git/packed-refs").Stdout, " ../main/.git/packed-refs |")
		said := undone(t, s, 0)
		contains(t, said, "restore  ../main/.git/: all of it, and HEAD moves from agent at ")
		equal(t, "after undo", s.Host(isSound+"git status -s; "+refs), before)
		undone(t, s, 0, "--session", sessionNamed(said))
		equal(t, "after undoing that", s.Host(isSound+refs), after)
	})
}

var interleavings = flag.Int("interleavings", 30, "how many seeds the property test of git and undo tries")

// The steps of the property test. NAME is a file, and MARK a word that occurs nowhere else.
var (
	gitSteps = []string{
		"git add -A", "git commit-graph write --reachable", "git add -A; git commit -qm MARK", "git commit -qam MARK", "git commit -q --amend -m MARK", "git status",
		"git branch MARK", "git switch -qc MARK", "git tag -am MARK MARK", "git branch -D $(git for-each-ref --format='%(refname:short)' refs/heads | head -1)",
		"git reset -q --soft HEAD~", "git pack-refs --all", "git gc -q", "git repack -adq", "git prune --expire=now",
		"git reflog expire --expire=now --all; git gc -q --prune=now",
	}
	editSteps  = []string{"echo MARK >> NAME", "echo MARK >> NAME", "echo MARK > new; cat NAME >> new; mv new NAME"}
	agentSteps = []string{
		"echo MARK > NAME", "rm NAME", "mv NAME d/MARK", "mv NAME b", "chmod +x NAME", "mv d e", "mv e d", "rm -r d",
		"git reset -q --hard", "git stash -q", "sandboxfs checkpoint",
	}
	undoSteps = [][]string{{"undo"}, {"undo"}, {"undo", "--last"}, {"undo", "d"}}
)

func TestSlowGitStaysSoundAndNoHostEditGoesUnnamedInRandomInterleavings(t *testing.T) {
	testbed.NeedPrograms(t, "git")
	for seed := range uint64(*interleavings) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			interleave(t, rand.New(rand.NewPCG(seed, 0)))
		})
	}
}

func interleave(t *testing.T, random *rand.Rand) {
	s := withRepository(t, testbed.Self())
	s.Host("mkdir d; echo c > d/c; git add d; git commit -qm second")
	s.Mount()
	var story []string
	// written maps each file that the host has edited to its state after the edit.
	written := map[string]string{}
	draw := func(steps []string, who string) string {
		script := strings.NewReplacer(
			"MARK", fmt.Sprint(who, len(story), "x"),
			"NAME", []string{"a", "b", "d/c", "e/c", "f"}[random.IntN(5)],
		).Replace(steps[random.IntN(len(steps))])
		story = append(story, who+": "+script)
		return script
	}
	defer func() {
		if t.Failed() {
			t.Log(strings.Join(story, "\n"))
		}
	}()
	for range 3 {
		for range 2 + random.IntN(6) {
			steps := [][]string{gitSteps, gitSteps, editSteps, agentSteps}[random.IntN(4)]
			if random.IntN(3) > 0 || &steps[0] == &agentSteps[0] {
				s.Sh(draw(steps, "agent"))
			} else {
				before := workFiles(t, s)
				s.Host("(" + draw(steps, "host") + ") >/dev/null 2>&1 || true")
				for name, content := range workFiles(t, s) {
					if content != before[name] {
						written[name] = content
					}
				}
				awaitHostEdits(t, s)
			}
		}
		args := undoSteps[random.IntN(len(undoSteps))]
		story = append(story, strings.Join(args, " "))
		filesBefore := workFiles(t, s)
		gitBefore := hostsWorkInGit(s)
		r := s.Do(args...)
		story = append(story, r.Stdout+r.Stderr)
		s.Host(isSound)
		contains(t, strings.Join(hostsWorkInGit(s), " "), gitBefore...)
		// Undo may rename a file that the host edited last, but must never change or remove it.
		contentsAfter := slices.Collect(maps.Values(workFiles(t, s)))
		for name, content := range written {
			if filesBefore[name] == content && !slices.Contains(contentsAfter, content) {
				t.Fatalf("the host's %s is gone: %q", name, content)
			}
		}
		clear(written)
		awaitHostEdits(t, s)
	}
}

// workFiles maps each file outside .git to its mtime and its content.
func workFiles(t *testing.T, s *testbed.Sandbox) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(s.Host("find . -name .git -prune -o -type f -printf '%p %T@\\n'")) {
		name, modified, _ := strings.Cut(line, " ")
		content, err := os.ReadFile(filepath.Join(s.Root, name))
		must(t, err)
		found[name] = modified + string(content)
	}
	return found
}

// hostsWorkInGit lists the host's MARK words that occur in git's objects, and in the names of branches and tags.
func hostsWorkInGit(s *testbed.Sandbox) []string {
	return strings.Fields(s.Host("(git cat-file --batch-all-objects --batch; git for-each-ref --format='%(refname)') | grep -aoE '/?host[0-9]+x' || true"))
}

// awaitHostEdits waits until the mount shows what the host has done.
func awaitHostEdits(t *testing.T, s *testbed.Sandbox) {
	const list = "find . -printf '%p %s %m %T@\\n' | sort"
	if !testbed.Eventually(func() bool { return s.Sh(list).Stdout == s.Host(list) }) {
		t.Fatal("the mount does not show the host's edits")
	}
}
