package testbed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// Main runs a package's tests in a private mount namespace, so that even a
// crash leaves no mount on the machine. Call it from TestMain.
func Main(m *testing.M) {
	Isolate()
	m.Run()
}

// Scratch returns a directory that is removed when the program that called Isolate exits.
func Scratch() string { return os.Getenv(scratchVar) }

// Isolate runs this program again in a private mount namespace, and returns only there.
func Isolate() {
	if Scratch() != "" {
		return
	}
	status, err := runInNamespace()
	if err != nil {
		fmt.Fprintln(os.Stderr, "this needs root or unprivileged user namespaces:", err)
		status = 1
	}
	os.Exit(status)
}

// runInNamespace runs this program again in a new mount namespace, and returns its exit status.
func runInNamespace() (int, error) {
	scratch, err := os.MkdirTemp("", "sandboxfs-test-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // nothing to do about it
	if err := os.Chmod(scratch, 0o755); err != nil {
		return 0, err
	}
	// Under nohup or &, these signals are ignored, and the programs under test would inherit that.
	// Catch them instead, because exec resets a caught signal to its default.
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
	// unshare and the parent-death signal both apply to a thread, so the child must start from this one.
	runtime.LockOSThread()
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Args[0] = os.Args[0]
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	cmd.Env = append(os.Environ(), scratchVar+"="+scratch)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() != 0 {
		inUserNamespace(cmd.SysProcAttr)
	} else if err := unshareWithOpenDevices(scratch); err != nil {
		return 0, err
	}
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return max(exit.ExitCode(), 1), nil
	}
	return 0, err
}

// inUserNamespace starts the child in a user namespace that maps only the user's own ids, with CAP_SYS_ADMIN so that it can mount.
func inUserNamespace(attr *syscall.SysProcAttr) {
	attr.Cloneflags = syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
}

// unshareWithOpenDevices gives the namespace the /dev/fuse and /dev/net/tun of mode 0666 that desktops
// have, whatever the modes of the machine's own.
func unshareWithOpenDevices(scratch string) error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	// Make the nodes on a new tmpfs, because the temporary directory may be mounted nodev.
	if err := unix.Mount("tmpfs", scratch, "tmpfs", 0, ""); err != nil {
		return err
	}
	return errors.Join(coverDevice("/dev/fuse", scratch), coverDevice("/dev/net/tun", scratch), unix.Unmount(scratch, unix.MNT_DETACH))
}

func coverDevice(path, scratch string) error {
	var device unix.Stat_t
	if err := unix.Stat(path, &device); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	node := filepath.Join(scratch, filepath.Base(path))
	return errors.Join(
		unix.Mknod(node, unix.S_IFCHR, int(device.Rdev)),
		os.Chmod(node, 0o666),
		unix.Mount(node, path, "", unix.MS_BIND, ""),
	)
}
