package jail

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"os/exec"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestTheCommandHasNoPrivileges(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.want(f.shell(`grep ^Cap /proc/self/status | cut -f2 | sort -u; grep -E '^(NoNewPrivs|Seccomp):' /proc/self/status`),
			"0000000000000000\nNoNewPrivs:\t1\nSeccomp:\t2\n")
	})
}

func TestInitIsNoWayOut(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.wantRefused("ls /proc/1/root/", "ls /proc/1/cwd/", "true < /proc/1/exe", "true < /proc/1/mem", "true < /proc/1/environ", "true < /proc/1/fd/0")
		f.want(f.shell(`for t in /proc/1/task/*; do readlink $t/root $t/fd/*; done; true`), "")
		f.wantLine(f.probe("trace init"), 0, "not permitted")
		f.wantLine(f.probe("borrow from init"), 0, "not permitted")
		f.want(f.shell(`cat /proc/[0-9]*/cmdline | tr '\0' '\n' | grep -c '^`+host+`/program' || true`), "0\n")
	})
}

func TestSignalsToTheGroupSpareTheServer(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.wantLine(f.shell(`echo bye; kill -KILL 0`), 137, "bye")
		f.wantLine(f.probe("guarded group"), 0, "not permitted")
	})
}

func TestTheFilterRefusesTypingAndTheKeyring(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		for _, name := range []string{"TIOCSTI", "TIOCSTI disguised", "TIOCLINUX"} {
			f.wantLine(f.probe(name), 0, "not permitted")
		}
		f.wantLine(f.probe("keyring"), 0, "not implemented")
	})
}

func TestOnlyCgroupNamespacesAreRefused(t *testing.T) {
	testbed.NeedPrograms(t, "unshare")
	forEachUser(t, func(f *fixture) {
		f.want(f.inside("unshare", "--user", "--net", "--fork", "echo", "nested"), "nested\n")
		f.wantRefused("unshare --user --cgroup true")
	})
}

func TestTheFilterHoldsFor32BitCalls(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the test's programs are for i386")
	}
	forEachUser(t, func(f *fixture) {
		const path = host + "/i386"
		for _, c := range []struct {
			call, arg0, arg1 uint32
			want             unix.Errno
		}{
			{54, 0, unix.TCGETS, unix.ENOTTY},
			{54, 0, unix.TIOCSTI, unix.EPERM},
			{288, unix.KEYCTL_GET_KEYRING_ID, 0, unix.ENOSYS},
		} {
			f.write(path, i386Program(c.call, c.arg0, c.arg1))
			if errors.Is(exec.Command(path).Run(), unix.ENOEXEC) {
				f.Skip("this kernel runs no i386 programs")
			}
			if got := unix.Errno(f.status(f.inside(path).Run())); got != c.want {
				f.Errorf("call %d(%d, %#x): %v, want %v", c.call, c.arg0, c.arg1, got, c.want)
			}
		}
	})
}

// i386Program is an executable that makes one system call, and exits with its error number.
func i386Program(call, arg0, arg1 uint32) string {
	const base, headerSize, segmentSize = 0x8048000, 52, 32
	var image bytes.Buffer
	for _, part := range []any{
		elf.Header32{
			Ident: [16]byte{0x7f, 'E', 'L', 'F', 1, 1, 1}, Type: uint16(elf.ET_EXEC), Machine: uint16(elf.EM_386), Version: 1,
			Entry: base + headerSize + segmentSize, Phoff: headerSize, Ehsize: headerSize, Phentsize: segmentSize, Phnum: 1,
		},
		elf.Prog32{Type: uint32(elf.PT_LOAD), Vaddr: base, Filesz: 128, Memsz: 128, Flags: uint32(elf.PF_R | elf.PF_X), Align: 4096},
		byte(0xb8), call, byte(0xbb), arg0, byte(0xb9), arg1, // mov to eax, ebx, ecx
		[]byte{0xcd, 0x80, 0xf7, 0xd8, 0x89, 0xc3}, // int 0x80; neg eax; mov ebx, eax
		[]byte{0xb8, 1, 0, 0, 0, 0xcd, 0x80},       // exit
		[32]byte{},
	} {
		_ = binary.Write(&image, binary.LittleEndian, part)
	}
	return image.String()
}
