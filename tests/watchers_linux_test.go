package tests

import (
	"bufio"
	"fmt"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// watchInside starts inotifywait inside, and runs then once that watches. The result runs a script on the host, and gives the events up to its end.
func watchInside(t *testing.T, s *testbed.Sandbox, paths, then string) (eventsOf func(script string) string) {
	t.Helper()
	testbed.NeedPrograms(t, "inotifywait")
	const events = "create,modify,close_write,delete,move,delete_self"
	cmd := s.Inside(fmt.Sprintf(`mkfifo /tmp/said; inotifywait -m -e %s --format '%%e %%w%%f' %s 2> /tmp/said & exec 3< /tmp/said
		grep -q established <&3; echo watching; %s cat; kill $!`, events, paths, then))
	input, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		must(t, input.Close())
		must(t, cmd.Wait())
	})
	lines := bufio.NewScanner(output)
	lines.Scan()
	serial := 0
	return func(script string) (heard string) {
		serial++
		end := fmt.Sprint("end", serial)
		s.Host(script + "; mkdir " + end)
		for lines.Scan() && !strings.HasSuffix(lines.Text(), end) {
			heard += lines.Text() + "\n"
		}
		return heard
	}
}

func TestAWatcherInsideHearsTheHostsEdits(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "", files{"old": "1", "saved": "1", "sub/f": "1", "sub/watched": "1", "gone/": ""})
		eventsOf := watchInside(t, s, ". sub sub/watched", "")
		for _, c := range []struct{ script, events string }{
			{"echo 2 >> old", "MODIFY ./old\nCLOSE_WRITE,CLOSE ./old\n"},
			{"echo 1 > sub/new", "CREATE sub/new\n"},
			{"ln -s old link; mkdir dir", "CREATE ./link\nCREATE,ISDIR ./dir\n"},
			{"mv old sub/moved", "MOVED_FROM ./old\nMOVED_TO sub/moved\n"},
			{"mv dir renamed", "MOVED_FROM,ISDIR ./dir\nMOVED_TO,ISDIR ./renamed\n"},
			{"rm sub/f link; rmdir gone", "DELETE sub/f\nDELETE ./link\nDELETE,ISDIR ./gone\n"},
			{"sed -i s/1/2/ saved", "MOVED_TO ./saved\n"},
			{"sed -i s/1/2/ sub/watched", "DELETE_SELF sub/watched\n"},
		} {
			contains(t, eventsOf(c.script), c.events)
		}
		equal(t, "on the host", s.Host("cat saved sub/moved sub/new; ls -d renamed"), "212\n1\nrenamed\n")
		equal(t, "records", len(s.Log()), 0)
	})
}

func TestNoEventNamesWhatIsNotListed(t *testing.T) {
	const policy = "rules: [{path: '**/unseen*', hide: true}, {path: 'closed/*', deny: search}]"
	s := testbed.Ordinary().NewSandbox(t, policy, files{"closed/": "", "a": "", "id_rsa": ""})
	eventsOf := watchInside(t, s, ". closed", "")
	equal(t, "events", eventsOf("echo > unseen; echo > id_rsa; echo > closed/f; rm id_rsa closed/f"), "")
	equal(t, "moves across the border", eventsOf("mv a unseen2; mv unseen b"), "DELETE ./a\nCREATE ./b\n")
}

func TestTheSandboxsOwnChangesAreNotRepeated(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", nil)
	eventsOf := watchInside(t, s, ".", "echo > a; mv a b; rm b; mkdir done;")
	testbed.Eventually(func() bool { return s.Host("ls") == "done\n" })
	equal(t, "events", eventsOf("true"), "CREATE ./a\nMODIFY ./a\nCLOSE_WRITE,CLOSE ./a\nMOVED_FROM ./a\nMOVED_TO ./b\nDELETE ./b\nCREATE,ISDIR ./done\n")
}

func TestAHeldFolderThatReachesTheHostIsNotCreatedTwice(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", nil)
	eventsOf := watchInside(t, s, ".", "mkdir .claude; sleep 0.2; mkdir .claude/worktrees; mkdir done;")
	testbed.Eventually(func() bool { return s.Host("ls") == "done\n" })
	equal(t, "events", eventsOf("test -d .claude/worktrees"), "CREATE,ISDIR ./.claude\nCREATE,ISDIR ./done\n")
}

func TestEachChangeInABurstIsHeard(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", nil)
	eventsOf := watchInside(t, s, ".", "")
	equal(t, "files made", strings.Count(eventsOf("seq 2000 | xargs touch"), "CREATE ./"), 2000)
	equal(t, "files removed", strings.Count(eventsOf("seq 2000 | xargs rm"), "DELETE ./"), 2000)
}

func TestAWorkingDirectoryInAFolderThatTheHostHasJustRenamedStaysValid(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{"a/f": ""})
	// The absence of a name that ends in -wal is never cached, so Python enters it before the rename is replayed.
	eventsOf := watchInside(t, s, ".", `ls a > /dev/null; (python3 -c '
import os
open("ready", "w")
while not os.path.exists("b-wal"): pass
os.chdir("b-wal")
while not os.path.exists("../check"): pass
os.symlink(os.readlink("/proc/self/cwd"), "../cwd")' &);`)
	exists := func(name string) func() bool {
		return func() bool { return s.Host("ls -d "+name+" 2> /dev/null || true") != "" }
	}
	testbed.Eventually(exists("ready"))
	contains(t, eventsOf("touch first; mv a b-wal"), "MOVED_TO,ISDIR ./b-wal")
	s.Host("touch check")
	testbed.Eventually(exists("cwd"))
	equal(t, "the working directory", s.Host("readlink cwd"), s.Root+"/b-wal\n")
}
