package jail

// The command's calls of connect stop in the kernel until the server has seen them. That is how the server learns of
// traffic on the command's loopback, which never reaches the tun device. It is no barrier: a program that hides its call reaches less.

import (
	"context"
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/procstatus"
)

// Watcher is told what the command does on its loopback.
type Watcher interface {
	// Connecting is called before a TCP connection to a loopback address.
	// If it returns an error, the call fails with EACCES. ctx ends when the caller has a signal to handle.
	Connecting(ctx context.Context, pid uint32, to netip.AddrPort) error
	// Unwatched is called instead if the kernel will not report those calls.
	Unwatched()
}

// notification and response are struct seccomp_notif and struct seccomp_notif_resp.
type (
	notification struct {
		id         uint64
		pid, _     uint32
		_          [2]uint64
		fd, buffer uint64
		length     uint64
		_          [3]uint64
	}
	response struct {
		id    uint64
		_     int64
		errno int32
		flags uint32
	}
)

// watch answers the filter's notifications until no process is left.
func (n *Network) watch(listener *os.File) {
	fd := listener.Fd()
	// A signal fails a call with EINTR until the server has received it. From Linux 6.6, this flag shortens that time.
	_ = unix.IoctlSetInt(int(fd), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for {
		var call notification
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&call))); errno != 0 {
			state := []unix.PollFd{{Fd: int32(fd)}}
			if _, err := unix.Poll(state, 0); err == nil && state[0].Revents&unix.POLLHUP != 0 {
				return
			}
		} else if to, isLoopback := loopbackTarget(&call); isLoopback {
			go func() { respond(listener, call.id, n.beforeConnect(&call, to)) }()
		} else {
			respond(listener, call.id, nil)
		}
	}
}

func respond(listener *os.File, id uint64, refusal error) {
	r := response{id: id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	if refusal != nil {
		r = response{id: id, errno: -int32(unix.EACCES)}
	}
	// It fails only if the caller has gone.
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, listener.Fd(), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&r)))
}

// loopbackTarget reads the address of a connect from the caller's memory.
func loopbackTarget(call *notification) (to netip.AddrPort, isLoopback bool) {
	memory, err := unix.Open(fmt.Sprintf("/proc/%d/mem", call.pid), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return to, false
	}
	defer closeAll(memory)
	var raw [unix.SizeofSockaddrInet6]byte
	if _, err := unix.Pread(memory, raw[:min(uint32(call.length), uint32(len(raw)))], int64(call.buffer)); err != nil {
		return to, false
	}
	var addr netip.Addr
	switch binary.NativeEndian.Uint16(raw[:]) {
	case unix.AF_INET:
		addr = netip.AddrFrom4([4]byte(raw[4:]))
	case unix.AF_INET6:
		addr = netip.AddrFrom16([16]byte(raw[8:])).Unmap()
	}
	to = netip.AddrPortFrom(OrLoopback(addr), binary.BigEndian.Uint16(raw[2:]))
	return to, to.Addr().IsLoopback() && to.Port() != 0
}

// OrLoopback gives the address that a connection to addr reaches: the loopback for 0.0.0.0 and ::, and otherwise addr.
func OrLoopback(addr netip.Addr) netip.Addr {
	switch addr {
	case netip.IPv4Unspecified():
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	case netip.IPv6Unspecified():
		return netip.IPv6Loopback()
	}
	return addr
}

func (n *Network) beforeConnect(call *notification, to netip.AddrPort) error {
	process := fmt.Sprint("/proc/", call.pid)
	// Resolvers connect a UDP socket to each address, only to sort them. An agent's own sandbox has another loopback.
	if !isTCP(fmt.Sprint(process, "/fd/", int32(call.fd))) || !linksTo(process+"/ns/net", n.namespace) {
		return nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go cancelAtSignal(ctx, cancel, call.pid)
	return n.Watcher.Connecting(ctx, call.pid, to)
}

// cancelAtSignal lets Ctrl-C end a wait for approval. The kernel wakes the caller only for a signal that kills it.
func cancelAtSignal(ctx context.Context, cancel func(), tid uint32) {
	const interval = 100 * time.Millisecond
	const stopSignals = 1<<(unix.SIGHUP-1) | 1<<(unix.SIGINT-1) | 1<<(unix.SIGQUIT-1) | 1<<(unix.SIGTERM-1) | 1<<(unix.SIGTSTP-1)
	for ctx.Err() == nil {
		time.Sleep(interval)
		if status, err := procstatus.Read(int(tid)); err != nil || status.DeliverableSignals()&stopSignals != 0 {
			cancel()
		}
	}
}

func isTCP(link string) bool {
	if target, _ := os.Readlink(link); !strings.HasPrefix(target, "socket:") {
		return false // following it could lead into the server's own mount
	}
	protocol := make([]byte, 32)
	_, err := unix.Getxattr(link, "system.sockprotoname", protocol)
	return err == nil && strings.Contains(string(protocol), "TCP")
}
