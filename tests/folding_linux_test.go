package tests

import (
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

const installAndCommit = `mkdir -p node_modules/x .venv; echo '*' > .venv/.gitignore; for i in 1 2 3; do echo installed > node_modules/x/$i; done
	echo noise > debug.log; echo forced >> tracked.log; echo work >> a; git commit -qam 'Do the work'`

func withIgnoredPaths(t *testing.T) *testbed.Sandbox {
	s := withRepository(t, testbed.Ordinary())
	s.Host("printf 'node_modules/\\r\\n*.log\\r\\n' > .gitignore; echo > tracked.log; git add -f .; git commit -qm ignore")
	return s
}

func TestReviewsFoldGitAndIgnoredPaths(t *testing.T) {
	s := withIgnoredPaths(t)
	summary := runWith(s, installAndCommit).Stderr
	commit := "with 1 commit: " + strings.TrimSpace(s.Host("git rev-parse --short=7 HEAD")) + " 'Do the work'\n"
	contains(t, summary, "2 paths changed: a, tracked.log\n", "./: 1 changed path, ignored by git: debug.log\n", commit, "1 more folder")
	for _, args := range [][]string{{"diff"}, {"diff", "--stat"}, {"diff", "."}, {"log"}} {
		shown := answer(t, s, args...)
		contains(t, shown, "node_modules/: 5 ", ".venv/: 2 ", "ignored by git: debug.log\n", commit, "tracked.log")
		omits(t, shown, "node_modules/x", ".git/index")
	}
	for _, command := range []string{"diff", "log"} {
		contains(t, answer(t, s, command, "--all"), "node_modules/x/1", ".git/index", "debug.log")
		contains(t, answer(t, s, command, "--json"), "node_modules/x/1", "debug.log")
		named := answer(t, s, command, "node_modules", "debug.log")
		contains(t, named, "node_modules/x/1")
		omits(t, named, "ignored by git", "tracked.log")
	}
	contains(t, s.Do("log", "verfy").Stderr, "'verfy' does not exist")
	s.Host("sandboxfs diff | git apply --reverse")
	s.Holds("a", "a\n")
}

func TestARefusalOrALossIsNeverFolded(t *testing.T) {
	s := withIgnoredPaths(t)
	s.Host("mkdir node_modules; seq 1000 > node_modules/large; mv a node_modules/hidden")
	files{"policy.yaml": "extends: default\nhistory: {max_file_size: 1KiB}"}.WriteIn(t, s.Home)
	runWith(s, "rm node_modules/large; echo x > .git/hooks/pre-commit; mv node_modules/hidden a", "--policy", s.Home+"/policy.yaml")
	contains(t, answer(t, s, "log"), "node_modules/large", ".git/hooks/pre-commit", "node_modules/hidden -> a")
	r := s.Do("diff")
	contains(t, r.Stdout, "Not reversible: node_modules/large", "rename to a")
	equal(t, "status", r.Status, 1)
}

func TestWatchFoldsAndDiffUsesThePager(t *testing.T) {
	testbed.NeedPrograms(t, "tmux", "bash")
	s := withIgnoredPaths(t)
	s.Mount()
	p := openPane(t, s)
	p.enter("sandboxfs watch", "watching")
	s.Works(installAndCommit)
	p.await("folded  node_modules/: 5 records, ignored by git")
	p.await("'Do the work'")
	omits(t, p.tmux("capture-pane", "-p"), "node_modules/x")
	p.press("q")
	p.await("outside>\n") // or watch would take the next keys
	p.enter(`PAGER='echo "$LESS" > ~/paged; cat >> ~/paged' sandboxfs diff; echo "status $?"`, "status 0")
	contains(t, s.Host("cat ~/paged"), "FRX\n", "\x1b[32m+work\x1b[0m")
	p.enter(`clear; PAGER=false sandboxfs diff --no-pager a`, "+work")
}

func TestAnIgnoredFolderIsOneLineWhetherMadeOrRemoved(t *testing.T) {
	for _, pattern := range []string{"out", "out/"} {
		s := withRepository(t, testbed.Ordinary())
		s.Host("echo " + pattern + " > .gitignore")
		for _, c := range []struct{ script, line string }{
			{"mkdir out; touch out/x", "out/: 2 changed paths, ignored by git\n"},
			{"rm -r out", "out/: 2 changed paths (2 deleted), ignored by git\n"},
		} {
			summary := runWith(s, c.script).Stderr
			contains(t, summary, c.line)
			omits(t, summary, "./: ", "changed: out")
		}
	}
}

func TestAReviewSaysThatAnIgnoredFileWasDeleted(t *testing.T) {
	s := withIgnoredPaths(t)
	s.Host("echo precious > old.log")
	contains(t, runWith(s, "rm old.log").Stderr, "./: 1 changed path (1 deleted), ignored by git: old.log\n")
	contains(t, answer(t, s, "diff"), "./: 1 path (1 deleted), ignored by git: old.log\n")
}

func TestDiffNamesNoCommitThatWasUndone(t *testing.T) {
	s := withRepository(t, testbed.Ordinary())
	s.Works("echo 1 >> a; git commit -qam first; sandboxfs checkpoint middle; echo 2 >> a; git commit -qam second")
	contains(t, answer(t, s, "diff"), "'first'", "'second'")
	answer(t, s, "undo", "--since", "middle")
	shown := answer(t, s, "diff")
	contains(t, shown, "'first'")
	omits(t, shown, "'second'")
}

func TestUndoListsAnIgnoredFolderLastAndAsOneLine(t *testing.T) {
	s := withIgnoredPaths(t)
	runWith(s, "mkdir node_modules; cd node_modules; touch $(seq 50) ../source")
	contains(t, answer(t, s, "undo", "--dry-run"), "remove   source\nremove   node_modules/\n", "node_modules/50\n")
	contains(t, answer(t, s, "undo"), "remove   source\nundo     node_modules/: 51 paths, ignored by git\n")
	s.Lacks("node_modules")
}

func TestUntrackingAFileDoesNotFoldItsEdit(t *testing.T) {
	s := withIgnoredPaths(t)
	s.Works("git rm -q --cached a; echo a >> .gitignore; echo planted >> a")
	contains(t, answer(t, s, "diff"), "+planted\n")
}

func TestAnInstallIsLoggedAsCounts(t *testing.T) {
	const install = `mkdir -p node_modules/x src; seq -f node_modules/x/%g 1000 | xargs touch; seq -f src/%g 300 | xargs touch
		mv node_modules/x/7 moved; rm node_modules/x/8; mkdir __pycache__; touch __pycache__/lone`
	s := withIgnoredPaths(t)
	s.Host("echo __pycache__ >> .gitignore")
	runWith(s, install)
	contains(t, answer(t, s, "log", "--all"), "__pycache__/lone")
	created := map[bool]int{}
	for _, r := range s.Log() {
		if count, _ := r["count"].(float64); r["op"] == "create" {
			created[r["folded"] == true] += max(int(count), 1)
		}
	}
	if created[true] < 800 || created[true]+created[false] != 1301 {
		t.Errorf("%d creations are counted, and %d have records", created[true], created[false])
	}
	contains(t, answer(t, s, "log"), "src/300", "node_modules/x/7 -> moved", "node_modules/: 1003 records")
	contains(t, answer(t, s, "log", "node_modules/x/8"), "unlink   node_modules/**")
	answer(t, s, "log", "verify")
	answer(t, s, "undo")
	s.Lacks("node_modules")

	runWith(s, install, "--log-reads")
	contains(t, answer(t, s, "log", "--json"), "node_modules/x/1000")
}
