package jail

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAConfinedServerIsRefusedWhatItNeverNeeds(t *testing.T) {
	t.Parallel()
	for _, probe := range []string{"server", "server that unmounts"} {
		if got := runProbeOutsideJail(t, probe); got != "<nil>\n" {
			t.Errorf("%s:\n%s", probe, got)
		}
	}
}

func TestConfiningFailsIfOneThreadCannotTakeTheFilter(t *testing.T) {
	t.Parallel()
	got := runProbeOutsideJail(t, "server with a filtered thread")
	if !strings.Contains(got, "cannot confine itself") || !strings.Contains(got, "has a filter of its own") {
		t.Errorf("got %q", got)
	}
}

// runProbeOutsideJail runs a probe in a child process, because a filter cannot be removed, and returns what the probe printed.
func runProbeOutsideJail(t *testing.T, probe string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe")
	cmd.Env = []string{probeVar + "=" + probe}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", probe, err, output)
	}
	return string(output)
}

// filteredCall is a system call, and the error that the server's filter gives it.
// Its arguments are invalid, so that it does nothing and fails in another way when there is no filter.
type filteredCall struct {
	name   string
	number uintptr
	args   [3]uintptr
	want   unix.Errno
}

func (c filteredCall) call() unix.Errno {
	_, _, errno := unix.Syscall6(c.number, c.args[0], c.args[1], c.args[2], 0, 0, 0)
	return errno
}

func filteredCalls(needs ServerNeeds) []filteredCall {
	const invalid = ^uintptr(0)
	unmountError := unix.EPERM
	if needs.Unmount {
		unmountError = unix.EINVAL // the kernel's own answer to the invalid flags
	}
	return []filteredCall{
		{"execve", unix.SYS_EXECVE, [3]uintptr{}, unix.EPERM},
		{"execveat", unix.SYS_EXECVEAT, [3]uintptr{invalid}, unix.EPERM},
		{"clone of a process", unix.SYS_CLONE, [3]uintptr{unix.CLONE_SIGHAND}, unix.EPERM},
		{"clone of a thread into a namespace", unix.SYS_CLONE, [3]uintptr{unix.CLONE_THREAD | unix.CLONE_NEWNET}, unix.EPERM},
		{"clone3", unix.SYS_CLONE3, [3]uintptr{}, unix.ENOSYS},
		{"ptrace", unix.SYS_PTRACE, [3]uintptr{unix.PTRACE_PEEKDATA}, unix.EPERM},
		{"process_vm_writev", unix.SYS_PROCESS_VM_WRITEV, [3]uintptr{0, 0, 1}, unix.EPERM},
		{"mount", unix.SYS_MOUNT, [3]uintptr{}, unix.EPERM},
		{"umount2", unix.SYS_UMOUNT2, [3]uintptr{0, invalid}, unmountError},
		{"fsopen", unix.SYS_FSOPEN, [3]uintptr{}, unix.EPERM},
		{"chroot", unix.SYS_CHROOT, [3]uintptr{}, unix.EPERM},
		{"unshare", unix.SYS_UNSHARE, [3]uintptr{invalid}, unix.EPERM},
		{"setns", unix.SYS_SETNS, [3]uintptr{invalid}, unix.EPERM},
		{"bpf", unix.SYS_BPF, [3]uintptr{invalid}, unix.EPERM},
		{"io_uring_setup", unix.SYS_IO_URING_SETUP, [3]uintptr{}, unix.EPERM},
		{"keyctl", unix.SYS_KEYCTL, [3]uintptr{invalid}, unix.EPERM},
		{"TIOCSTI", unix.SYS_IOCTL, [3]uintptr{invalid, unix.TIOCSTI}, unix.EPERM},
		{"packet socket", unix.SYS_SOCKET, [3]uintptr{unix.AF_PACKET, invalid}, unix.EPERM},
		{"netfilter socket", unix.SYS_SOCKET, [3]uintptr{unix.AF_NETLINK, invalid, unix.NETLINK_NETFILTER}, unix.EPERM},
		{"a call of the x32 convention", x32 | unix.SYS_GETPID, [3]uintptr{}, unix.ENOSYS},
	}
}

// probeServerFilter confines this process, and returns an error for each call that does not end as it should.
func probeServerFilter(needs ServerNeeds) error {
	// Another thread, which exists before the filter does, makes the calls.
	started := make(chan struct{})
	confined := make(chan struct{})
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		close(started)
		<-confined
		result <- errors.Join(checkRefusedCalls(needs), checkNeededCalls())
	}()
	<-started
	if err := ConfineServer(needs); err != nil {
		return err
	}
	close(confined)
	return <-result
}

func checkRefusedCalls(needs ServerNeeds) error {
	var failures []error
	for _, c := range filteredCalls(needs) {
		if got := c.call(); got != c.want {
			failures = append(failures, fmt.Errorf("%s: got %q, want %q", c.name, got, c.want))
		}
	}
	if err := exec.Command("/bin/true").Run(); !errors.Is(err, unix.EPERM) {
		failures = append(failures, fmt.Errorf("running a program: got %v", err))
	}
	if set, _ := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0); set != 1 {
		failures = append(failures, errors.New("no_new_privs is not set"))
	}
	return errors.Join(failures...)
}

// checkNeededCalls tries the calls that the filter judges by their arguments, in the forms that the server needs.
func checkNeededCalls() error {
	startThreads(32)
	for _, family := range []int{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6} {
		fd, err := unix.Socket(family, unix.SOCK_STREAM, 0)
		if errors.Is(err, unix.EPERM) {
			return os.NewSyscallError("socket", err)
		}
		closeAll(fd)
	}
	_, err := net.InterfaceAddrs()
	return err
}

// startThreads makes the runtime have count threads at once. The runtime crashes if it cannot start one.
func startThreads(count int) {
	var running sync.WaitGroup
	running.Add(count)
	for range count {
		go func() {
			runtime.LockOSThread()
			running.Done()
			running.Wait()
		}()
	}
	running.Wait()
}

// confineBesideFilteredThread calls ConfineServer while another thread has its own filter, which makes TSYNC fail.
func confineBesideFilteredThread() error {
	filtered := make(chan error)
	go func() {
		runtime.LockOSThread()
		filtered <- errors.Join(setNoNewPrivileges(), installFilter(allow()))
		select {}
	}()
	if err := <-filtered; err != nil {
		return err
	}
	return ConfineServer(ServerNeeds{})
}
