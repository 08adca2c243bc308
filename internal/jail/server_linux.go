package jail

import (
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

// ServerNeeds lists the system calls that only some servers make after they have started.
type ServerNeeds struct {
	// Unmount allows umount2, for a server that removes its own mount when it is told to stop.
	Unmount bool
}

// ConfineServer sets no_new_privs and installs a seccomp filter on every thread of this process, for the rest of its life.
// The server parses what hostile programs send it, so this limits what a bug in the server could be used for.
// It does not limit the files that the server can open. docs/security.md lists the other limits.
//
// Call it once the FUSE superblock exists, and before the first request is read. Afterwards the process can neither
// mount nor start another process, so start any helper first. After an error, the caller must not serve.
func ConfineServer(needs ServerNeeds) error {
	// no_new_privs belongs to one thread. The kernel copies it to the other threads along with the filter, so both
	// calls must come from the same thread. syscall.AllThreadsSyscall is no alternative: it fails in cgo and race builds.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := setNoNewPrivileges(); err != nil {
		return explainUnconfined(err)
	}
	// Without SPEC_ALLOW, Linux 5.15 turns on speculation mitigations for any process with a filter, which slows the server.
	const flags = unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	if err := installFilterWithFlags(serverFilter(needs), flags); err != nil {
		return explainUnconfined(err)
	}
	return nil
}

func explainUnconfined(err error) error {
	return fmt.Errorf("the server cannot confine itself, so it will not serve: %w; in a container, allow the seccomp and prctl system calls", err)
}

// serverFilter builds the server's seccomp filter. It is a denylist, because the calls that the Go runtime and,
// in a cgo build, the host's C library make differ from one version to the next.
func serverFilter(needs ServerNeeds) program {
	native := nativeABI()
	denied := slices.Concat(deniedToServer(), native.denied)
	if !needs.Unmount {
		denied = append(denied, unix.SYS_UMOUNT2)
	}
	calls := slices.Concat(
		load(callOffset),
		when(denied, refuse(unix.EPERM)),
		// A filter cannot read clone3's flags. On ENOSYS, the C library starts its threads with clone instead.
		when([]uint32{unix.SYS_CLONE3}, refuse(unix.ENOSYS)),
		when([]uint32{unix.SYS_CLONE}, threadsOnlyRule()),
		when([]uint32{unix.SYS_SOCKET}, socketRule()),
		when([]uint32{unix.SYS_IOCTL}, ioctlRule()),
		// The x32 convention has other numbers for the calls above, and the server never uses it.
		keepBits(x32),
		when([]uint32{0}, allow()),
		refuse(unix.ENOSYS),
	)
	return slices.Concat(load(archOffset), when([]uint32{native.arch}, calls), verdict(unix.SECCOMP_RET_KILL_PROCESS))
}

// deniedToServer returns the system calls that no server makes, and that amd64 and arm64 both have.
// pidfd_getfd is not among them, because the server uses it to write a refusal's reason to a process's standard error.
func deniedToServer() []uint32 {
	return []uint32{
		// Running a program.
		unix.SYS_EXECVE, unix.SYS_EXECVEAT,
		// Controlling another process, or using its memory.
		unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PROCESS_MADVISE,
		// Changing mounts and namespaces, or opening a file without a path.
		unix.SYS_MOUNT, unix.SYS_MOUNT_SETATTR, unix.SYS_MOVE_MOUNT, unix.SYS_OPEN_TREE, unix.SYS_OPEN_TREE_ATTR,
		unix.SYS_FSOPEN, unix.SYS_FSCONFIG, unix.SYS_FSMOUNT, unix.SYS_FSPICK,
		unix.SYS_CHROOT, unix.SYS_PIVOT_ROOT, unix.SYS_SETNS, unix.SYS_UNSHARE, unix.SYS_OPEN_BY_HANDLE_AT,
		// Loading code into the kernel.
		unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE, unix.SYS_KEXEC_LOAD, unix.SYS_BPF,
		// Kernel interfaces that exploits often use. io_uring also performs operations that no filter sees.
		unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER,
		unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_FANOTIFY_INIT, unix.SYS_PERSONALITY,
		unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_KEYCTL,
		// Administering the machine.
		unix.SYS_REBOOT, unix.SYS_SWAPON, unix.SYS_SWAPOFF, unix.SYS_ACCT, unix.SYS_SYSLOG, unix.SYS_VHANGUP,
		unix.SYS_QUOTACTL, unix.SYS_QUOTACTL_FD, unix.SYS_SETHOSTNAME, unix.SYS_SETDOMAINNAME,
		unix.SYS_SETTIMEOFDAY, unix.SYS_CLOCK_SETTIME, unix.SYS_CLOCK_ADJTIME, unix.SYS_ADJTIMEX,
	}
}

// serverABI is the part of the server's filter that differs between architectures.
type serverABI struct {
	arch   uint32
	denied []uint32
}

// nativeABI describes the architecture that this program was built for.
// It spells out numbers, because package unix defines a call's constant only on the architectures that have the call.
func nativeABI() serverABI {
	if runtime.GOARCH == "arm64" {
		const kexecFileLoad = 294
		return serverABI{arch: unix.AUDIT_ARCH_AARCH64, denied: []uint32{kexecFileLoad}}
	}
	// installFilterWithFlags refuses every other architecture but amd64.
	const (
		fork          = 57
		vfork         = 58
		uselib        = 134
		modifyLDT     = 154
		iopl          = 172
		ioperm        = 173
		kexecFileLoad = 320
	)
	return serverABI{arch: unix.AUDIT_ARCH_X86_64, denied: []uint32{fork, vfork, uselib, modifyLDT, iopl, ioperm, kexecFileLoad}}
}

// threadsOnlyRule lets clone start a thread, but neither a process nor a namespace.
func threadsOnlyRule() program {
	const namespaceFlags = unix.CLONE_NEWNS | unix.CLONE_NEWCGROUP | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC |
		unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET
	return slices.Concat(
		load(arg0Offset),
		keepBits(unix.CLONE_THREAD|namespaceFlags),
		when([]uint32{unix.CLONE_THREAD}, allow()),
		refuse(unix.EPERM),
	)
}

// socketRule allows the sockets that the server uses: Unix ones for the control socket and systemd, IP ones for
// the proxy and the metrics, and routing netlink, with which the proxy lists the host's own addresses.
func socketRule() program {
	onlyRouting := slices.Concat(load(arg2Offset), when([]uint32{unix.NETLINK_ROUTE}, allow()), refuse(unix.EPERM))
	return slices.Concat(
		load(arg0Offset),
		when([]uint32{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6}, allow()),
		when([]uint32{unix.AF_NETLINK}, onlyRouting),
		refuse(unix.EPERM),
	)
}
