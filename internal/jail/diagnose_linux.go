package jail

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// explainNamespaces wraps a failure to create namespaces, or to mount in them, with its likely cause and the fix.
func explainNamespaces(err error) error {
	var errno unix.Errno
	if errors.As(err, &errno) {
		if fix := namespaceFix(errno, os.Geteuid(), Sysctl); fix != "" {
			return fmt.Errorf("cannot make the sandbox's namespaces (%w): %s", errno, fix)
		}
	}
	return fmt.Errorf("cannot make the sandbox's namespaces: %w", err)
}

// namespaceFix returns the advice for errno, or "" if there is none.
func namespaceFix(errno unix.Errno, uid int, sysctl func(name string) string) string {
	refused := errno == unix.EPERM || errno == unix.EACCES
	switch {
	case errno == unix.ENOSPC:
		return "they are switched off or used up; raise the limit, as with 'sudo sysctl user." + exhaustedLimit(uid, sysctl) + "=15000'"
	case errno == unix.EINVAL, errno == unix.ENOSYS:
		return "use Linux 5.15 or later, built with user, pid and IPC namespaces, and not from a chroot"
	case !refused:
		return ""
	case uid == 0:
		return "root lacks CAP_SYS_ADMIN or may not mount; start the container with '--cap-add SYS_ADMIN --security-opt apparmor=unconfined'"
	case sysctl("kernel/unprivileged_userns_clone") == "0":
		return "user namespaces are switched off; run 'sudo sysctl kernel.unprivileged_userns_clone=1'"
	case sysctl("kernel/apparmor_restrict_unprivileged_userns") == "1":
		return "AppArmor restricts user namespaces; install the Debian package, which loads a profile; " +
			"or copy configs/apparmor/sandboxfs from the source to /etc/apparmor.d, check the program's path in it, " +
			"and run 'sudo apparmor_parser -r /etc/apparmor.d/sandboxfs'; or run 'sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0'"
	default:
		return "user namespaces are blocked, as in a chroot or by a container's filter; " +
			"start the container with '--security-opt seccomp=unconfined --security-opt apparmor=unconfined'"
	}
}

// exhaustedLimit returns the name of the sysctl that most likely caused ENOSPC.
func exhaustedLimit(uid int, sysctl func(name string) string) string {
	for _, name := range []string{"max_mnt_namespaces", "max_pid_namespaces", "max_ipc_namespaces"} {
		if sysctl("user/"+name) == "0" {
			return name
		}
	}
	if uid == 0 {
		return "max_mnt_namespaces"
	}
	return "max_user_namespaces"
}

// Sysctl returns the value of a setting under /proc/sys, or "" if this kernel lacks it.
func Sysctl(name string) string {
	value, _ := os.ReadFile("/proc/sys/" + name)
	return strings.TrimSpace(string(value))
}
