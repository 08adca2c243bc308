package tests

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// survey is a script that prints the tree's listings and attributes, and looks up names that may be absent.
// It opens no file, because an open would refresh the kernel's cache.
const survey = `find . -printf '%p %y %m %s %n %T@ %l\n' | sort
	for name in new d/new moved/f d/sub/f; do stat -c '%n %s' $name 2>&1 || true; done`

var watchedTree = files{"d/f": "one", "d/sub/f": "two", "gone": "", "link": "-> d/f", "linked": "x", "other/": ""}

var hostEdits = []string{
	"echo more >> d/f", "chmod 600 d/f", "touch -d 2001-01-01 d/sub/f", "chmod 700 d/sub", "echo x > new", "rm gone",
	"ln -sfn d/sub link", "echo longer > tmp; mv tmp d/f", "ln linked other/alias", "echo more >> other/alias",
	"touch -r d ref; echo x > d/new; touch -r ref d",
	"rm -r d/sub; mkdir d/sub", "echo again > d/sub/f", "mv d moved", "mkdir d; echo y > d/new", "rm new; mkdir new",
}

// catchesUp waits until the mount shows the same tree as the host. The kernel's cache entries live longer
// than Eventually waits, so only an invalidation by the server can make this succeed.
func catchesUp(t *testing.T, s *testbed.Sandbox, after string) {
	t.Helper()
	want := s.Host(survey)
	if !testbed.Eventually(func() bool { return s.Sh(survey).Stdout == want }) {
		t.Fatalf("after %s, inside:\n%s\nand on the host:\n%s", after, s.Sh(survey).Stdout, want)
	}
}

func TestTheHostsEditsShowInListingsAndAttributes(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "", watchedTree)
		s.Mount()
		catchesUp(t, s, "nothing")
		for _, edit := range hostEdits {
			s.Host(edit)
			catchesUp(t, s, edit)
		}
	})
}

func TestTheHostsEditsShowAfterTheEventQueueOverflows(t *testing.T) {
	s, m := mounted(t, "", watchedTree)
	catchesUp(t, s, "nothing")
	must(t, m.Server.Process.Signal(syscall.SIGSTOP))
	// Overflow the inotify queue. Touch two files in turn, because inotify merges identical consecutive events.
	s.Host(`perl -e 'utime undef, undef, "gone", "linked" for 0 .. shift' $(cat /proc/sys/fs/inotify/max_queued_events); ` +
		strings.Join(hostEdits[:len(hostEdits)-3], "; "))
	must(t, m.Server.Process.Signal(syscall.SIGCONT))
	catchesUp(t, s, "the overflow")
	s.Host("echo later >> d/sub/f")
	catchesUp(t, s, "an edit in a folder that was replaced meanwhile")
}

func TestTheHostsEditsShowWithoutWatches(t *testing.T) {
	for limit, warning := range map[string]string{"watches": "out of inotify watches", "instances": "cannot watch"} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			s := testbed.Self().NewSandbox(t, "", watchedTree)
			// Lower the limit in a new user namespace, not on the machine. The root directory takes the one watch that is allowed.
			script := fmt.Sprintf(`echo %d > /proc/sys/user/max_inotify_%s
				sandboxfs mount . ../mnt & trap 'umount ../mnt; wait' EXIT
				until [ -e ../mnt/d ]; do sleep 0.01; done
				survey() { %s; }
				same() { until [ "$(survey)" = "$(cd ../mnt; survey)" ]; do sleep 0.05; done; }
				same; mv ../mnt/linked ../mnt/other/; same; echo more >> other/linked; same; mv other/linked .; same
				%s; same; %s; same`,
				map[string]int{"watches": 1}[limit], limit, survey, strings.Join(hostEdits[:11], "; "), strings.Join(hostEdits[11:], "; "))
			r := s.Finish(s.Command("timeout", "60", "unshare", "-Urm", "sh", "-ec", script))
			equal(t, "status", r.Status, 0)
			contains(t, r.Stderr, warning)
		})
	}
}

func TestAnOpenFileFollowsTheHostAndItsNameMovesOn(t *testing.T) {
	s, m := mounted(t, "", files{"log": "one", "saved": "old"})
	log := openFile(t, m.Path("log"), os.O_RDONLY)
	old := openFile(t, m.Path("saved"), os.O_RDONLY)
	content := func(f *os.File) string {
		buf := make([]byte, 20)
		n, _ := f.ReadAt(buf, 0)
		return string(buf[:n])
	}
	equal(t, "at first", content(log), "one")
	s.Host("printf ' two' >> log; printf newer > tmp; mv tmp saved")
	catchesUp(t, s, "an append and a save")
	equal(t, "the appended file", content(log), "one two")
	equal(t, "the replaced file", content(old), "old")
}

func TestTheMountsOwnChangesLeaveAWorkingDirectoryAlone(t *testing.T) {
	s, m := mounted(t, "", nil)
	equal(t, "pwd", s.Works("mkdir -p a/b; cd a/b; mv ../../a ../../c; sleep 0.2; touch f; /bin/pwd"), m.Path("c/b")+"\n")
}

func TestAnIdleMountUsesNoProcessor(t *testing.T) {
	s, m := mounted(t, "", watchedTree)
	s.Works("grep -r x .; echo x > new")
	switches := fmt.Sprintf("cat /proc/%d/task/*/status | grep ctxt_switches; cut -d' ' -f14,15 /proc/%[1]d/stat", m.Server.Process.Pid)
	if !testbed.Eventually(func() bool { return s.Host(switches) == s.Host("sleep 0.5; "+switches) }) {
		t.Error("the server never came to rest")
	}
}
