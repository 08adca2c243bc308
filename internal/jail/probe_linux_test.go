package jail

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"
)

// addressVar names the test's own socket, for the connect probe.
const addressVar = "JAIL_TEST_ADDRESS"

// probes make the calls that no common program does. The test binary prints a probe's error.
func probes() map[string]func() error {
	return map[string]func() error{
		"connect": func() error {
			_, err := net.Dial("unix", os.Getenv(addressVar))
			return err
		},
		"trace init": func() error { return unix.PtraceSeize(1) },
		"borrow from init": func() error {
			process, err := unix.PidfdOpen(1, 0)
			if err == nil {
				_, err = unix.PidfdGetfd(process, linkFD, 0)
			}
			return err
		},
		"keyring": func() error {
			_, err := unix.KeyctlGetKeyringID(unix.KEY_SPEC_THREAD_KEYRING, false)
			return err
		},
		// Standard input is no terminal, so a call that passed the filter would give ENOTTY.
		"TIOCSTI":                       func() error { return ioctl(unix.TIOCSTI) },
		"TIOCSTI disguised":             func() error { return ioctl(1<<32 | unix.TIOCSTI) },
		"TIOCLINUX":                     func() error { return ioctl(unix.TIOCLINUX) },
		"guarded group":                 guardedGroup,
		"server":                        func() error { return probeServerFilter(ServerNeeds{}) },
		"server that unmounts":          func() error { return probeServerFilter(ServerNeeds{Unmount: true}) },
		"server with a filtered thread": confineBesideFilteredThread,
	}
}

func ioctl(request uint64) error {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, 0, uintptr(request), 0)
	return errno
}

// guardedGroup tries the filter that is used where Landlock has no scopes.
func guardedGroup() error {
	runtime.LockOSThread()
	filter := syscallFilter(filterOptions{guardGroup: true})
	if err := errors.Join(installFilter(filter), unix.Kill(0, unix.SIGCONT), unix.Kill(os.Getpid(), unix.SIGWINCH)); err != nil {
		return errors.New("too much is refused")
	}
	return unix.Kill(0, unix.SIGWINCH)
}

func (f *fixture) probe(name string) *exec.Cmd {
	return f.inside("env", probeVar+"="+name, f.program())
}
