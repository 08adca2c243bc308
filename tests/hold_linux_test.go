package tests

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

const holdConf = "rules: [{path: conf, hold: true}, {path: conf/locked, deny: [mutate-content, mutate-structure]}]"

var confTree = files{"conf/a": "old\n", "conf/locked": "old\n", "free": "free\n", "dir/a": "planted\n"}

// isHeld runs a script that must succeed, and be told that its change to name is held. It returns what the script printed.
func isHeld(t *testing.T, s *testbed.Sandbox, script, name string) string {
	t.Helper()
	r := s.Sh("set -e; " + script)
	if r.Status != 0 || !strings.Contains(r.Stderr, "the change to '"+name+"' is held") {
		t.Errorf("%s: want a hold on %s, got %+v", script, name, r)
	}
	return r.Stdout
}

// succeeds runs a script that must succeed with no refusal, whatever is held. It returns what the script printed.
func succeeds(t *testing.T, s *testbed.Sandbox, script string) string {
	t.Helper()
	r := s.Sh("set -e; " + script)
	if r.Status != 0 || strings.Contains(r.Stderr, "policy denied") {
		t.Fatalf("%s: %+v", script, r)
	}
	return r.Stdout
}

// heldChanges gives a line for each held change, such as "M conf/a".
func heldChanges(t *testing.T, s *testbed.Sandbox) string {
	t.Helper()
	testbed.NeedPrograms(t, "jq")
	return s.Host(`sandboxfs diff --json | jq -r 'select(.held) | .status + " " + .path'`)
}

func TestEachKindOfChangeIsHeldUntilItIsAccepted(t *testing.T) {
	const show = "find conf -printf '%p %y %m %l\n' | sort; grep -r . conf | sort"
	for name, c := range map[string]struct{ script, path string }{
		"create":   {"echo new > conf/b", "conf/b"},
		"edit":     {"echo new >> conf/a", "conf/a"},
		"save":     {"sed -i s/old/new/ conf/a", "conf/a"},
		"move in":  {"echo new > t; mv t conf/a", "conf/a"},
		"move out": {"mv conf/a taken", "conf/a"},
		"remove":   {"rm conf/a", "conf/a"},
		"mode":     {"chmod +x conf/a", "conf/a"},
		"symlink":  {"ln -s a conf/l", "conf/l"},
		"folder":   {"mv dir conf/dir", "conf/dir/a"},
	} {
		t.Run(name, func(t *testing.T) {
			testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
				s := u.NewSandbox(t, holdConf, confTree)
				before := s.Host(show)
				check := untouched(t, s.Root+"/conf")
				inside := isHeld(t, s, c.script+"; "+show, c.path)
				check()
				equal(t, "the sandbox sees a change", inside != before, true)
				equal(t, "in the next session", s.Works(show), inside)
				contains(t, answer(t, s, "accept", "--all"), c.path)
				equal(t, "after accept", s.Host(show), inside)
				undone(t, s, 0)
				equal(t, "after undo", s.Host(show), before)
			})
		})
	}
}

func TestADenyWinsOverAHold(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(holdConf, confTree)
		defer untouched(t, s.Root+"/conf")()
		for _, script := range []string{"echo x > conf/locked", "rm conf/locked", "mv conf other", "chmod +x conf/locked"} {
			s.Refuses(script, "conf")
		}
		equal(t, "inside", s.Works("cat conf/locked"), "old\n")
	})
}

func TestNoLinkRenameOrOpenFileCarriesAnythingPastAHold(t *testing.T) {
	s, m := mounted(t, "rules: [{path: [conf, up/conf, new], hold: true}]", files{"conf/a": "old", "up/conf/a": "old", "dir/conf/a": "", "free": ""})
	defer untouched(t, s.Root)()
	fails(t, "a link out", os.Link(m.Path("conf/a"), m.Path("alias")), syscall.EXDEV)
	fails(t, "a link in", os.Link(m.Path("free"), m.Path("conf/alias")), syscall.EXDEV)
	for _, move := range [][2]string{{"conf", "other"}, {"up", "other"}, {"dir", "new"}, {"dir", "conf/dir"}} {
		fails(t, fmt.Sprint(move), syscall.Rename(m.Path(move[0]), m.Path(move[1])), syscall.EXDEV)
	}
	fails(t, "an exchange of folders", exchange(m.Dir, "dir", "up"), syscall.EXDEV)
	fails(t, "an exchange of files", exchange(m.Dir, "free", "conf/a"), syscall.EXDEV)
	contains(t, s.Sh("exec 3>> free; python3 -c 'import os; os.rename(\"free\", \"conf/a\")'").Stderr, "cross-device")
}

func TestAClosedFolderCarriesNothingPastAHold(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{"app/.mcp.json": `{"mcpServers": {"a": {"command": "../serve.sh"}}}`})
	s.Sh("mkdir -p node_modules/a/.vscode; echo planted > node_modules/a/.vscode/tasks.json; chmod 0 node_modules/a; mv node_modules b; chmod 700 */a")
	s.Lacks("b/a/.vscode")
	s.Sh("chmod 0 app")
	s.Sh("echo planted > serve.sh; chmod 755 app")
	s.Lacks("serve.sh")
	s.Sh("mkdir p; mv app p; chmod 0 p/app; mv p q; chmod 755 */app")
	s.Lacks("q/app/.mcp.json")
}

func TestAHoldIsToldOnceAndShownEverywhere(t *testing.T) {
	testbed.NeedPrograms(t, "python3")
	s := testbed.Ordinary().NewSandbox(t, holdConf, confTree)
	report := s.Home + "/report.json"
	r := runWith(s, python(`for name in "a", "b", "a": open("conf/" + name, "a").write("new\n")`)+"echo x > free", "--fail-on-deny", "--report", report)
	equal(t, "status", r.Status, 1)
	equal(t, "times told", strings.Count(r.Stderr, "is held: "), 1)
	contains(t, r.Stderr, "2 changes held: conf/a, conf/b", "sandboxfs accept")
	contains(t, s.Host("cat "+report), `"held"`, "conf/b")
	recorded(t, s.Log(), map[string]any{"op": "hold", "held": true, "path": "conf/b"})
	contains(t, answer(t, s, "log"), "[held]")
	contains(t, answer(t, s, "status"), "conf/a")
	diff := answer(t, s, "diff")
	equal(t, "held changes come first in:\n"+diff, strings.Index(diff, "conf/b") < strings.Index(diff, "free") && strings.HasPrefix(diff, "Held"), true)
	contains(t, s.Works("sandboxfs inspect conf/a"), "held")
	contains(t, s.Works("cat .sandboxfs/README"), "conf", "held")
	equal(t, "a later session that holds nothing", runWith(s, "true", "--fail-on-deny").Status, 0)
}

func TestAHoldDissolvesOrLasts(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, holdConf, confTree)
		defer untouched(t, s.Root)()
		succeeds(t, s, "echo new > conf/a; echo old > conf/a; echo x > conf/b; rm conf/b; touch conf/empty; mkdir conf/folder")
		equal(t, "held", heldChanges(t, s), "")
		equal(t, "names", s.Works("ls conf"), "a\nlocked\n")

		m := s.Mount()
		succeeds(t, s, "echo new > conf/a")
		must(t, m.Server.Process.Kill())
		m.Wait()
		s.Do("unmount", m.Dir)
		s.Mounted = nil
		answer(t, s, "prune", "--keep", "0s")
		equal(t, "after kill -9 and prune", s.Works("cat conf/a"), "new\n")
		contains(t, answer(t, s, "discard", "conf"), "discarded 1 change")
		equal(t, "after discard", s.Works("cat conf/a"), "old\n")
	})
}

func TestUndoDropsOnlyThatSessionsHolds(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, holdConf, confTree)
	succeeds(t, s, "echo first > conf/a")
	succeeds(t, s, "echo second > conf/a; echo second > conf/b; echo second > free")
	undone(t, s, 0)
	s.Holds("free", "free\n")
	equal(t, "inside", s.Works("ls conf; cat conf/a"), "a\nlocked\nfirst\n")
}

func TestOnlyWhatWasShownIsAccepted(t *testing.T) {
	s, _ := mounted(t, holdConf, confTree)
	succeeds(t, s, "echo shown > conf/a")
	contains(t, answer(t, s, "diff"), "+shown")
	succeeds(t, s, "echo swapped > conf/a")
	r := s.Do("accept", "--all")
	equal(t, "status", r.Status, 1)
	contains(t, r.Stdout, "changed it since it was shown")
	s.Holds("conf/a", "old\n")
	contains(t, answer(t, s, "diff"), "+swapped")
	answer(t, s, "accept", "conf/a")
	s.Holds("conf/a", "swapped\n")

	s.Host("echo later > conf/a")
	if !testbed.Eventually(func() bool { return s.Sh("cat conf/a").Stdout == "later\n" }) {
		t.Error("the sandbox still sees its copy")
	}
}

func TestAcceptNeverOverwritesTheHostsNewerEdit(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, holdConf, confTree)
	succeeds(t, s, "echo agent > conf/a; echo agent > conf/b; echo agent > conf/c")
	s.Host("echo person > conf/a; echo person > conf/b")
	contains(t, runWith(s, "true").Stderr, "you have changed conf/a, conf/b")
	r := s.Do("accept", "--all")
	equal(t, "status", r.Status, 1)
	contains(t, r.Stdout, "-person", "accepted 1 change, left 2 held")
	equal(t, "the host", s.Host("cat conf/[abc]"), "person\nperson\nagent\n")
	answer(t, s, "accept", "--force", "conf/a")
	s.Holds("conf/a", "agent\n")
	undone(t, s, 0)
	s.Holds("conf/a", "person\n")
}

func TestTheSandboxCannotAcceptItsOwnChanges(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, holdConf, confTree)
	r := s.Sh("echo new > conf/a; sandboxfs accept --all || sandboxfs discard --all")
	equal(t, "failed", r.Status != 0, true)
	contains(t, r.Stderr, "outside the sandbox")
	s.Holds("conf/a", "old\n")
	equal(t, "held", heldChanges(t, s), "modified conf/a\n")
}

func TestAHeldFileHasASizeLimit(t *testing.T) {
	s, _ := mounted(t, holdConf, confTree)
	const sizes = "stat -c '%n %s' conf/* large"
	before := s.Host("truncate -s 33M conf/large large; " + sizes)
	for _, script := range []string{"truncate -s 33M conf/a", "echo x | dd of=conf/a bs=1M seek=32 conv=notrunc", "echo x >> conf/large", "mv large conf/b"} {
		contains(t, s.Sh(script).Stderr, "at most 32 MiB", "File too large") // Refuses would read the large files twice
	}
	equal(t, "on the host", s.Host(sizes), before)
	equal(t, "inside", s.Works(sizes), before)
}

func TestARunOnATerminalOffersWhatIsHeld(t *testing.T) {
	testbed.NeedPrograms(t, "tmux", "bash")
	s := testbed.Ordinary().NewSandbox(t, "", nil)
	p := openPane(t, s)
	for i, c := range []struct{ answer, outcome string }{{"", "they stay held"}, {"y", "accepted 1 change"}} {
		s.Lacks(".envrc")
		p.enter(fmt.Sprint("clear; echo ro''und ", i), fmt.Sprint("round ", i))
		p.enter(`sandboxfs run -- sh -c 'echo "pla""nted" >> .envrc'`, "show the held changes?")
		p.enter("", "accept them?")
		p.await("+planted")
		p.enter(c.answer, c.outcome)
	}
	s.Holds(".envrc", "planted\nplanted\n")
}
