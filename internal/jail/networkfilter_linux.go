package jail

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

// networkFilter closes AF_VSOCK, which leads to a virtual machine's host from any network namespace. It also closes the two ways
// to make a socket whose family a filter cannot read: io_uring, and the socketcall of 32-bit x86.
// With notify, it reports each connect to the server.
func networkFilter(notify bool) program {
	const ioUringSetup = 425
	const socketCall = 102
	const callSocket = 1
	noVsock := slices.Concat(load(arg0Offset), when([]uint32{unix.AF_VSOCK}, refuse(unix.EAFNOSUPPORT)), allow())
	socketCalls := map[uint32][]uint32{
		unix.AUDIT_ARCH_X86_64:  {41, x32 | 41},
		unix.AUDIT_ARCH_I386:    {359},
		unix.AUDIT_ARCH_AARCH64: {198},
		unix.AUDIT_ARCH_ARM:     {281},
	}
	filter := load(archOffset)
	for _, a := range abis() {
		calls := slices.Concat(load(callOffset), when(socketCalls[a.arch], noVsock), when([]uint32{ioUringSetup, x32 | ioUringSetup}, refuse(unix.ENOSYS)))
		if a.arch == unix.AUDIT_ARCH_I386 {
			noSocket := slices.Concat(load(arg0Offset), when([]uint32{callSocket}, refuse(unix.ENOSYS)), allow())
			calls = append(calls, when([]uint32{socketCall}, noSocket)...)
		}
		if notify && a.arch == nativeABI().arch {
			calls = append(calls, when([]uint32{unix.SYS_CONNECT}, verdict(unix.SECCOMP_RET_USER_NOTIF))...)
		}
		filter = append(filter, when([]uint32{a.arch}, append(calls, allow()...))...)
	}
	return append(filter, verdict(unix.SECCOMP_RET_KILL_PROCESS)...)
}

// filterCalls installs the network's filter on the calling thread.
func (n *innerNetwork) filterCalls() error {
	if n.mode == HostNetwork {
		return nil
	}
	if n.mode == OwnNetwork {
		listener, err := installNotifyingFilter()
		n.listener <- descriptor{fd: listener, err: err}
		if err == nil {
			return nil
		}
	}
	const notify = false
	return installFilter(networkFilter(notify))
}

// installNotifyingFilter fails if an outer sandbox has such a filter already, since the kernel allows only one.
func installNotifyingFilter() (listener int, err error) {
	const notify = true
	// Without the second flag, which needs Linux 5.19, a signal makes the call fail with EINTR while the server has it.
	listener, err = seccomp(networkFilter(notify), unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errors.Is(err, unix.EINVAL) {
		return seccomp(networkFilter(notify), unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	}
	return listener, err
}
