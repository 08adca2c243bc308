package tests

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

const denyKey = "rules: [{path: key, deny: read}]"

// seccompFilterCount reads the number of filters from the text of a status file in /proc.
func seccompFilterCount(t *testing.T, status []byte) (count int) {
	t.Helper()
	_, value, _ := strings.Cut(string(status), "\nSeccomp_filters:")
	_, err := fmt.Sscan(value, &count)
	must(t, err)
	return count
}

// checkEveryThreadIsConfined counts filters, because the tests themselves may already run under a container's.
func checkEveryThreadIsConfined(t *testing.T, server int) {
	t.Helper()
	own, err := os.ReadFile("/proc/thread-self/status")
	must(t, err)
	paths, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", server))
	must(t, err)
	checked := 0
	for _, path := range paths {
		status, err := os.ReadFile(path)
		if err != nil {
			continue // the thread has ended
		}
		contains(t, string(status), "\nNoNewPrivs:\t1\n", "\nSeccomp:\t2\n")
		equal(t, "filters in "+path, seccompFilterCount(t, status), seccompFilterCount(t, own)+1)
		checked++
	}
	if checked < 2 {
		t.Errorf("found only %d threads of the server", checked)
	}
}

// findUnmounter returns the pid of the shell that waits to unmount point, or 0.
func findUnmounter(point string) int {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		line, _ := os.ReadFile(process + "/cmdline")
		if strings.Contains(string(line), "\x00sandboxfs-unmounter\x00") && strings.HasSuffix(string(line), "\x00"+point+"\x00") {
			pid, _ := strconv.Atoi(filepath.Base(process))
			return pid
		}
	}
	return 0
}

// mountThroughFusermount mounts as a user who may not mount, and returns the pid of the shell that waits to unmount.
func mountThroughFusermount(t *testing.T) (s *testbed.Sandbox, unmounter int) {
	t.Helper()
	testbed.NeedRoot(t) // tests that an ordinary user starts have CAP_SYS_ADMIN, and so never use fusermount3
	s = testbed.Ordinary().NewSandbox(t, "", nil)
	unmounter = findUnmounter(s.Mount().Dir)
	if unmounter == 0 {
		t.Fatal("no shell waits to unmount")
	}
	return s, unmounter
}

func isInMountTable(s *testbed.Sandbox, point string) bool {
	return strings.Contains(s.Host("cat /proc/self/mountinfo"), " "+point+" ")
}

func TestTheServerOfAMountIsConfinedAndStillWorks(t *testing.T) {
	t.Parallel()
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, allowAll, files{"key": "k"})
		m := s.Mount()
		checkEveryThreadIsConfined(t, m.Server.Process.Pid)

		reload(t, s, denyKey)
		s.Refuses("cat key", "denies read")
		s.Works("echo new > f")
		s.Holds("f", "new\n")
		checkEveryThreadIsConfined(t, m.Server.Process.Pid)

		s.Unmount()
		equal(t, "mounted", isInMountTable(s, m.Dir), false)
		equal(t, "the unmounter's pid", findUnmounter(m.Dir), 0)
	})
}

func TestTheServerOfARunIsConfinedAndStillWorks(t *testing.T) {
	t.Parallel()
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, allowAll, files{"key": "k"})
		server := s.Inside("echo ready; read _; cat key 2>&1; echo new > f")
		proceed, err := server.StdinPipe()
		must(t, err)
		stdout, err := server.StdoutPipe()
		must(t, err)
		must(t, server.Start())
		output := bufio.NewReader(stdout)
		_, err = output.ReadString('\n')
		must(t, err)
		checkEveryThreadIsConfined(t, server.Process.Pid)

		reload(t, s, denyKey)
		must(t, proceed.Close())
		rest, err := io.ReadAll(output)
		must(t, err)
		must(t, server.Wait())
		contains(t, string(rest), "sandboxfs: policy denied ", "denies read")
		s.Holds("f", "new\n")
	})
}

func TestAConfinedServerUnmountsWhenItIsStopped(t *testing.T) {
	t.Parallel()
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "", nil)
		m := s.Mount()
		// systemd signals every process of a service.
		if unmounter := findUnmounter(m.Dir); unmounter != 0 {
			must(t, syscall.Kill(unmounter, syscall.SIGTERM))
		}
		must(t, m.Server.Process.Signal(syscall.SIGTERM))
		// Check before Wait, which clears away any mount that is left.
		if !testbed.Eventually(func() bool { return !isInMountTable(s, m.Dir) }) {
			t.Error("the mount is still there")
		}
		status, said := m.Wait()
		equal(t, "status", status, 0)
		equal(t, "messages", said, "")
	})
}

func TestTheUnmounterLeavesTheMountOfAKilledServer(t *testing.T) {
	t.Parallel()
	s, _ := mountThroughFusermount(t)
	m := s.Mounted
	must(t, m.Server.Process.Kill())
	if !testbed.Eventually(func() bool { return findUnmounter(m.Dir) == 0 }) {
		t.Error("the unmounter outlives the server")
	}
	contains(t, s.Host("ls ../mnt 2>&1 || true"), "not connected")
	m.Wait()
}

func TestAServerWhoseUnmounterWasKilledSaysHowToUnmount(t *testing.T) {
	t.Parallel()
	s, unmounter := mountThroughFusermount(t)
	must(t, syscall.Kill(unmounter, syscall.SIGKILL))
	must(t, s.Mounted.Server.Process.Signal(syscall.SIGTERM))
	status, said := s.Mounted.Wait()
	equal(t, "status", status, 2)
	contains(t, said, "cannot unmount", "run 'sandboxfs unmount'")
}

// disableSeccomp makes the seccomp system call fail, as on a kernel that lacks it, in the programs that the calling goroutine starts.
// The goroutine's thread stays locked, so that it ends with the goroutine. Tests have CAP_SYS_ADMIN, so no_new_privs is not needed.
func disableSeccomp(t *testing.T) {
	t.Helper()
	runtime.LockOSThread()
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_SECCOMP, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	header := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&header))); errno != 0 {
		t.Fatal(errno)
	}
}

func TestAServerThatCannotConfineItselfDoesNotServe(t *testing.T) {
	t.Parallel()
	testbed.NeedPrograms(t, "fusermount3")
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "", nil)
		disableSeccomp(t)

		run := s.Sh("touch started")
		equal(t, "status of run", run.Status, 125)
		contains(t, run.Stderr, "cannot confine itself", "CONFIG_SECCOMP_FILTER")
		s.Lacks("started")

		point := filepath.Join(filepath.Dir(s.Root), "mnt")
		mount := s.Do("mount", s.Root, point)
		equal(t, "status of mount", mount.Status, 2)
		contains(t, mount.Stderr, "cannot confine itself", "CONFIG_SECCOMP_FILTER")
		equal(t, "mounted", isInMountTable(s, point), false)
		equal(t, "the unmounter's pid", findUnmounter(point), 0)
	})
}
