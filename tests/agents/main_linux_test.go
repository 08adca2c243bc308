package agents

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

var enabled = flag.Bool("agents", false, "run the tests that drive real agents")

// disk is where the tests see their scratch folder. The homes cannot lie in /tmp:
// run replaces that folder, and Codex's own sandbox lets commands write there.
const disk = "/srv"

// stageVar tells the re-executed test binary which of its two parts to play.
const (
	stageVar   = "SANDBOXFS_TEST_AGENTS_STAGE"
	stageInit  = "init"
	stageTests = "tests"
)

// TestMain runs the tests in new network and PID namespaces. When the tests end, or crash, the kernel ends
// every process that they started.
func TestMain(m *testing.M) {
	flag.Parse()
	if !*enabled {
		fmt.Println("these tests are slow, and need -agents: run make test-agents")
		return
	}
	testbed.Isolate()

	// Capabilities and the parent-death signal belong to a thread.
	runtime.LockOSThread()
	var status int
	var err error
	switch os.Getenv(stageVar) {
	case stageTests:
		status = m.Run()
	case stageInit:
		status, err = runInit()
	default:
		status, err = startInit()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot isolate the agents:", err)
		status = 1
	}
	os.Exit(status)
}

// stageCommand prepares another run of the test binary, with the same arguments.
func stageCommand(stage string) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env = append(os.Environ(), stageVar+"="+stage)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	return cmd
}

// startInit runs the first process of the new namespaces, and returns its exit status.
func startInit() (int, error) {
	attr := &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWNS,
		Pdeathsig:  unix.SIGKILL,
	}
	if os.Geteuid() != 0 {
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN}
	}
	cmd := stageCommand(stageInit)
	cmd.SysProcAttr = attr
	err := cmd.Run()
	if errors.As(err, new(*exec.ExitError)) {
		return 1, nil
	}
	return 0, err
}

// runInit sets up the namespaces, starts the tests, and reaps orphans until the tests end.
func runInit() (int, error) {
	if err := raiseLoopback(); err != nil {
		return 0, fmt.Errorf("raising the loopback: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return 0, fmt.Errorf("mounting /proc: %w", err)
	}
	if err := unix.Mount(testbed.Scratch(), disk, "", unix.MS_BIND, ""); err != nil {
		return 0, fmt.Errorf("mounting %s: %w", disk, err)
	}
	// An ordinary user has no capabilities, and bubblewrap refuses to start with any.
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return 0, fmt.Errorf("dropping capabilities: %w", err)
	}

	tests := stageCommand(stageTests)
	if err := tests.Start(); err != nil {
		return 0, err
	}
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return 0, err
		}
		if pid == tests.Process.Pid {
			return status.ExitStatus(), nil
		}
	}
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

func contains(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%.3000s", what, part, text)
		}
	}
}

func omits(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%s should not have %q:\n%.3000s", what, part, text)
		}
	}
}
