package jail

import (
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// abi holds the numbers of the filtered system calls in one calling convention. Any program may use the 32-bit conventions.
type abi struct {
	arch        uint32
	ioctl, kill []uint32
	unshare     []uint32 // unshare and clone
	absent      []uint32 // add_key, request_key, keyctl and clone3
	chmod       []uint32 // chmod and fchmod
	chmodAt     []uint32 // fchmodat and fchmodat2
}

// x32 marks the calls of the x32 convention, which shares its architecture with amd64.
const x32 = 0x40000000

func abis() []abi {
	return []abi{
		{
			arch:    unix.AUDIT_ARCH_X86_64,
			ioctl:   []uint32{16, x32 | 514},
			kill:    []uint32{62, x32 | 62},
			unshare: []uint32{272, 56, x32 | 272, x32 | 56},
			absent:  []uint32{248, 249, 250, 435, x32 | 248, x32 | 249, x32 | 250, x32 | 435},
			chmod:   []uint32{90, 91, x32 | 90, x32 | 91},
			chmodAt: []uint32{268, 452, x32 | 268, x32 | 452},
		},
		{
			arch: unix.AUDIT_ARCH_I386, ioctl: []uint32{54}, kill: []uint32{37}, unshare: []uint32{310, 120},
			absent: []uint32{286, 287, 288, 435}, chmod: []uint32{15, 94}, chmodAt: []uint32{306, 452},
		},
		{
			arch: unix.AUDIT_ARCH_AARCH64, ioctl: []uint32{29}, kill: []uint32{129}, unshare: []uint32{97, 220},
			absent: []uint32{217, 218, 219, 435}, chmod: []uint32{52}, chmodAt: []uint32{53, 452},
		},
		{
			arch: unix.AUDIT_ARCH_ARM, ioctl: []uint32{54}, kill: []uint32{37}, unshare: []uint32{337, 120},
			absent: []uint32{309, 310, 311, 435}, chmod: []uint32{15, 94}, chmodAt: []uint32{333, 452},
		},
	}
}

// Offsets in struct seccomp_data. Only an argument's lower half is read: the kernel ignores the
// upper half of these, so comparing all 64 bits would let a disguised value through.
const (
	callOffset = 0
	archOffset = 4
	arg0Offset = 16
	arg1Offset = 24
	arg2Offset = 32
)

type program = []unix.SockFilter

// filterOptions are the rules that only some runs need.
type filterOptions struct {
	// guardGroup refuses kill(0), which would signal a process group that began outside the sandbox.
	guardGroup bool
	// guardOutput refuses setting the setuid bit, because the command has a descriptor of one of the host's files.
	guardOutput bool
}

// syscallFilter builds the seccomp filter for what namespaces do not isolate. The keyring calls and clone3 fail with ENOSYS:
// the keyring has no namespace, and a filter cannot read clone3's flags. Programs cope with a kernel that lacks either.
func syscallFilter(options filterOptions) program {
	filter := load(archOffset)
	for _, a := range abis() {
		calls := slices.Concat(load(callOffset), when(a.ioctl, ioctlRule()), when(a.unshare, unshareRule()), when(a.absent, refuse(unix.ENOSYS)))
		if options.guardGroup {
			calls = append(calls, when(a.kill, killRule())...)
		}
		if options.guardOutput {
			calls = slices.Concat(calls, when(a.chmod, setuidRule(arg1Offset)), when(a.chmodAt, setuidRule(arg2Offset)))
		}
		filter = append(filter, when([]uint32{a.arch}, append(calls, allow()...))...)
	}
	return append(filter, verdict(unix.SECCOMP_RET_KILL_PROCESS)...)
}

// ioctlRule refuses typing into the terminal, which the user's shell would read and run.
func ioctlRule() program {
	return slices.Concat(load(arg1Offset), when([]uint32{unix.TIOCSTI, unix.TIOCLINUX}, refuse(unix.EPERM)), allow())
}

// unshareRule refuses cgroup namespaces. In one, the command could mount the cgroup that it shares
// with the server, writable, and freeze or kill all that is in it.
func unshareRule() program {
	return slices.Concat(load(arg0Offset), keepBits(unix.CLONE_NEWCGROUP), when([]uint32{0}, allow()), refuse(unix.EPERM))
}

// setuidRule refuses a mode with the setuid bit. The setgid bit must pass, since directories have it.
func setuidRule(modeOffset uint32) program {
	return slices.Concat(load(modeOffset), keepBits(unix.S_ISUID), when([]uint32{0}, allow()), refuse(unix.EPERM))
}

// killRule refuses kill(0), the one way to name a process group that began outside. It spares the
// signals of job control, with which an editor suspends itself.
func killRule() program {
	spared := []uint32{0, uint32(unix.SIGCONT), uint32(unix.SIGSTOP), uint32(unix.SIGTSTP), uint32(unix.SIGTTIN), uint32(unix.SIGTTOU)}
	ownGroup := slices.Concat(load(arg1Offset), when(spared, allow()), refuse(unix.EPERM))
	return slices.Concat(load(arg0Offset), when([]uint32{0}, ownGroup), allow())
}

// when runs body, which must end in a verdict, if the word last loaded is among values.
func when(values []uint32, body program) (p program) {
	for i, value := range values {
		p = append(p, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: uint8(len(values) - i)})
	}
	p = append(p, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JA, K: uint32(len(body))})
	return append(p, body...)
}

func load(offset uint32) program {
	return program{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

// keepBits clears the bits of the word last loaded that are not in mask.
func keepBits(mask uint32) program {
	return program{{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: mask}}
}

func verdict(action uint32) program   { return program{{Code: unix.BPF_RET | unix.BPF_K, K: action}} }
func allow() program                  { return verdict(unix.SECCOMP_RET_ALLOW) }
func refuse(errno unix.Errno) program { return verdict(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

// installFilter applies the filter to the calling thread only.
func installFilter(filter program) error {
	return installFilterWithFlags(filter, 0)
}

// installFilterWithFlags applies the filter with the given SECCOMP_FILTER_FLAG values.
func installFilterWithFlags(filter program, flags uintptr) error {
	thread, err := seccomp(filter, flags)
	// With TSYNC, the kernel reports a thread that cannot take the filter by returning its id, and installs nothing.
	if err == nil && thread != 0 {
		return fmt.Errorf("seccomp: thread %d has a filter of its own", thread)
	}
	return err
}

func seccomp(filter program, flags uintptr) (int, error) {
	if runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		return 0, fmt.Errorf("there is no system call filter for %s: use amd64 or arm64", runtime.GOARCH)
	}
	header := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	result, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&header)))
	if errno != 0 {
		return 0, fmt.Errorf("seccomp, which needs a kernel with CONFIG_SECCOMP_FILTER: %w", errno)
	}
	return int(result), nil
}
