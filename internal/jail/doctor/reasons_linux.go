package doctor

import (
	"os"

	"golang.org/x/sys/unix"
)

// borrowDescriptor tries the system calls with which the server writes a refusal's reason to another process's standard error.
// It tries them on this process, which Yama never restricts, so it detects only a kernel or a seccomp filter that lacks them.
func borrowDescriptor() error {
	pidfd, err := unix.PidfdOpen(os.Getpid(), 0)
	if err != nil {
		return os.NewSyscallError("pidfd_open", err)
	}
	defer unix.Close(pidfd) //nolint:errcheck // only tried
	borrowed, err := unix.PidfdGetfd(pidfd, pidfd, 0)
	if err != nil {
		return os.NewSyscallError("pidfd_getfd", err)
	}
	return unix.Close(borrowed)
}

// reasons checks whether a refused process can be told why. borrowErr is the result of borrowDescriptor.
// Yama's scopes 1 and 2 do not restrict CAP_SYS_PTRACE, which root has everywhere, and run has in the user namespace that it made.
func reasons(borrowErr error, yamaScope string, uid int) Finding {
	const (
		never = "a refused process is not told why"
		hook  = "; an agent's hook tells it all the same"
	)
	switch {
	case borrowErr != nil:
		return lacking(Limited, never+" ("+borrowErr.Error()+")", "start the container with '--cap-add SYS_PTRACE'"+hook)
	case yamaScope == "3":
		return lacking(Limited, never+", as Yama forbids all tracing", "set kernel.yama.ptrace_scope below 3 in /etc/sysctl.d and reboot"+hook)
	case uid != 0 && (yamaScope == "1" || yamaScope == "2"):
		return lacking(Limited, "a refused process is told why under run, but Yama prevents that under mount",
			"run 'sudo sysctl kernel.yama.ptrace_scope=0'"+hook)
	}
	return ok("a refused process is told why on its standard error")
}
