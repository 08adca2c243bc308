package tests

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// changingCalls are the system calls with which undo changes the tree or its journal. openat is left out, because a write always follows it.
var changingCalls = []uint64{
	unix.SYS_WRITE, unix.SYS_COPY_FILE_RANGE, unix.SYS_FTRUNCATE, unix.SYS_RENAMEAT2, unix.SYS_UNLINKAT, unix.SYS_MKDIRAT,
	unix.SYS_LINKAT, unix.SYS_SYMLINKAT, unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_UTIMENSAT,
}

// syscallInfo is the kernel's struct ptrace_syscall_info, for the entry to a call.
type syscallInfo struct {
	op     uint8
	_      [23]byte
	number uint64
	args   [6]uint64
}

// killUndoAt runs undo under ptrace, and kills it just before its nth change, or never if n is 0. It returns the number of changes counted.
func killUndoAt(t *testing.T, s *testbed.Sandbox, n int) (changes int) {
	return interruptUndoAt(t, s, n, func(pid int) { must(t, unix.Kill(pid, unix.SIGKILL)) })
}

// interruptUndoAt is like killUndoAt, but calls interrupt instead of killing undo.
func interruptUndoAt(t *testing.T, s *testbed.Sandbox, n int, interrupt func(pid int)) (changes int) {
	runtime.LockOSThread() // only the thread that started a tracee may trace it
	defer runtime.UnlockOSThread()
	cmd := s.Command("sandboxfs", "undo")
	cmd.SysProcAttr.Ptrace = true
	must(t, cmd.Start())
	pid := cmd.Process.Pid
	defer cmd.Wait() //nolint:errcheck // it has been reaped
	for isFirst := true; ; isFirst = false {
		var status unix.WaitStatus
		thread, err := unix.Wait4(-pid, &status, unix.WALL, nil)
		if errors.Is(err, unix.ECHILD) {
			return changes
		}
		if err != nil || !status.Stopped() {
			continue
		}
		if isFirst {
			must(t, unix.PtraceSetOptions(pid, unix.PTRACE_O_TRACESYSGOOD|unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_EXITKILL))
		}
		signal := status.StopSignal()
		if signal == unix.SIGTRAP|0x80 && isEnteringChange(thread) {
			changes++
			if changes == n {
				interrupt(pid)
			}
		}
		if signal&^0x80 == unix.SIGTRAP || signal == unix.SIGSTOP {
			signal = 0
		}
		_ = unix.PtraceSyscall(thread, int(signal)) // it may have been killed
	}
}

func isEnteringChange(thread int) bool {
	var info syscallInfo
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(thread), unsafe.Sizeof(info), uintptr(unsafe.Pointer(&info)), 0, 0)
	return errno == 0 && info.op == unix.PTRACE_SYSCALL_INFO_ENTRY && slices.Contains(changingCalls, info.number)
}

func TestSlowAnUndoThatIsKilledAtAnyStepTwiceOverIsFinishedByTheNext(t *testing.T) {
	testbed.NeedPrograms(t, "getfattr")
	for name, c := range map[string]struct{ host, agent string }{
		"files": {
			"for f in edited gone one two linked; do echo $f > $f; done; ln linked twin; ln -s gone link",
			"echo more >> edited; rm gone twin link; mv one t; mv two one; mv t two; echo x >> linked; mkdir new; echo x > new/a",
		},
		"folders": {
			"mkdir -p src/deep left right up/down; for f in src/a src/deep/b left/l right/r up/down/d; do echo $f > $f; done",
			"mv src lib; mv lib/deep lib/moved; echo x >> lib/a; chmod 500 lib; mv left t; mv right left; mv t right; mv up/down .; rmdir up",
		},
	} {
		t.Run(name, func(t *testing.T) {
			changed := func(t *testing.T) (s *testbed.Sandbox, before string) {
				s = testbed.Ordinary().NewSandbox(t, "", nil)
				s.Host(c.host)
				before = picture(s)
				s.Works(c.agent)
				return s, before
			}
			s, _ := changed(t)
			steps := killUndoAt(t, s, 0)
			t.Logf("%d steps", steps)
			if steps < 50 {
				t.Fatal("the tracer misses the changes")
			}
			for first := 1; first <= steps; first++ {
				// The second undo has fewer steps left than the first. This formula spreads the second kills over those steps.
				second := 1 + first*7%(steps-first+10)
				t.Run(fmt.Sprint(first, ",", second), func(t *testing.T) {
					t.Parallel()
					s, before := changed(t)
					killUndoAt(t, s, first)
					killUndoAt(t, s, second)
					undone(t, s, 0)
					equal(t, "the tree", picture(s), before)
				})
			}
		})
	}
}

func TestAnEditDuringAnUndoOrAfterAKilledOneStays(t *testing.T) {
	changed := func(t *testing.T) *testbed.Sandbox {
		s := testbed.Ordinary().NewSandbox(t, "", nil)
		s.Host("mkdir d; for i in $(seq 30); do echo $i > d/$i; done; echo first > edited; echo first > removed")
		s.Works("rm d/* removed; echo agent >> edited; echo agent > made")
		return s
	}
	const edit = "for f in edited made removed; do echo mine >> $f; done"
	halfWay := killUndoAt(t, changed(t), 0) / 2

	during := changed(t)
	interruptUndoAt(t, during, halfWay, func(int) { during.Host(edit) })
	after := changed(t)
	killUndoAt(t, after, halfWay)
	after.Host(edit)
	for _, s := range []*testbed.Sandbox{during, after} {
		contains(t, undone(t, s, 1), "leave    edited: someone else", "leave    made: someone else", "leave    removed: someone else")
		equal(t, "the files", s.Host("cat edited made removed; ls d | wc -l"), "first\nagent\nmine\nmine\nmine\n30\n")
	}
}

// cutJournalAtLast drops the last fact of a kind from the session's journal, and all that follows it. A server that is killed just
// before it writes that fact leaves the same journal.
func cutJournalAtLast(t *testing.T, s *testbed.Sandbox, fact string) {
	journals, err := filepath.Glob(filepath.Join(s.Home, ".local/state/sandboxfs/history/*/journal.jsonl"))
	must(t, err)
	journal, err := os.ReadFile(journals[0])
	must(t, err)
	must(t, os.Truncate(journals[0], int64(strings.LastIndex(string(journal), `{"fact":"`+fact+`"`))))
}

func TestSlowUndoRecognizesAFileThatItMovedAfterTheServerWasKilledWritingIt(t *testing.T) {
	testbed.NeedPrograms(t, "getfattr")
	for name, c := range map[string]struct{ host, agent, firstLostFact string }{
		"written in a renamed folder":   {"mkdir src", "mv src lib; echo x > lib/new", "left"},
		"created in a renamed folder":   {"mkdir src", "mv src lib; echo x > lib/new", "now"},
		"moved twice by one undo":       {"mkdir -p a/b", "mv a/b x; mv a c; echo x > c/b", "left"},
		"linked to its earlier name":    {"echo first > a; ln a b", "rm a; echo x >> b", "left"},
		"moved back with its hard link": {"echo first > a; ln a b", "mv a c; mv b d; echo x >> d", "left"},
	} {
		t.Run(name, func(t *testing.T) {
			// The last round is the one in which the first undo ends before it can be killed.
			for step, wasKilled := 1, true; wasKilled; step++ {
				s := testbed.Ordinary().NewSandbox(t, "", nil)
				s.Host(c.host)
				before := picture(s)
				s.Works(c.agent)
				cutJournalAtLast(t, s, c.firstLostFact)
				wasKilled = killUndoAt(t, s, step) >= step
				undone(t, s, 0)
				equal(t, fmt.Sprint("the tree after a kill at step ", step), picture(s), before)
			}
		})
	}
}

func TestAnEditStaysInAFileThatAKilledUndoMovedAfterTheServerWasKilledWritingIt(t *testing.T) {
	for step, wasKilled := 1, true; wasKilled; step++ {
		s := testbed.Ordinary().NewSandbox(t, "", nil)
		s.Host("mkdir src")
		s.Works("mv src lib; echo agent > lib/new")
		cutJournalAtLast(t, s, "left")
		wasKilled = killUndoAt(t, s, step) >= step
		if _, err := os.Lstat(filepath.Join(s.Root, "src/new")); err != nil {
			continue
		}
		s.Host("echo mine >> src/new")
		contains(t, undone(t, s, 1), "leave    src/new: someone else")
		s.Holds("src/new", "agent\nmine\n")
	}
}
