package jail

// This file is init's side of the command's network. networkserver_linux.go has the server's.

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// fdRequest asks init for a descriptor. The reply is one byte, which is an errno or comes with the descriptor.
type fdRequest byte

const (
	wantNamespace fdRequest = iota
	wantTun
	// wantStart lets the command start, and asks for the listener of its seccomp filter.
	wantStart
	wantTCP
	wantTCP6
	wantUDP
	wantUDP6
	wantTCPTable
	wantTCP6Table
	wantUDPTable
	wantUDP6Table
	wantCounts
	wantCounts6
)

type descriptor struct {
	fd  int
	err error
}

// innerNetwork is the command's network. One thread of init is in it. The others stay in the host's, where init finds the sockets to cover.
type innerNetwork struct {
	mode      NetworkMode
	namespace int
	tun       descriptor
	// mayStart is closed once the server is ready for the command's connections.
	mayStart chan struct{}
	listener chan descriptor
}

// makeNetwork must be called while the host's /dev is in view.
func makeNetwork(mode NetworkMode) (*innerNetwork, error) {
	n := &innerNetwork{mode: mode, mayStart: make(chan struct{}), listener: make(chan descriptor, 1)}
	if mode == HostNetwork {
		return n, nil
	}
	made := make(chan error)
	go func() {
		runtime.LockOSThread() // the thread ends with the goroutine
		err := n.unshare()
		made <- err
		if err == nil && mode == OwnNetwork {
			n.serveRequests()
		}
	}()
	return n, <-made
}

func (n *innerNetwork) unshare() (err error) {
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return fmt.Errorf("cannot make a network namespace (%w): check 'sysctl user.max_net_namespaces', or use the host's with --net host", err)
	}
	if err := bringLoopbackUp(); err != nil {
		return fmt.Errorf("cannot bring the sandbox's loopback up (%w): in a container, add '--cap-add NET_ADMIN', or use its network with --net host", err)
	}
	if n.mode == OwnNetwork {
		n.tun.fd, n.tun.err = openTun()
	}
	n.namespace, err = openOfThread("ns/net")
	return err
}

func openOfThread(name string) (int, error) {
	fd, err := unix.Open("/proc/thread-self/"+name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return fd, pathError("open", "/proc/thread-self/"+name, err)
}

// enter puts the calling thread in the network, once the server is ready.
func (n *innerNetwork) enter() error {
	if n.mode == HostNetwork {
		return nil
	}
	if n.mode == OwnNetwork {
		<-n.mayStart
	}
	return os.NewSyscallError("setns", unix.Setns(n.namespace, unix.CLONE_NEWNET))
}

// serveRequests ends the jail when the server has gone.
func (n *innerNetwork) serveRequests() {
	socket := os.NewFile(fdSocketFD, "fdSocket")
	defer release(socket)
	request := make([]byte, 1)
	for {
		if _, err := socket.Read(request); err != nil {
			unix.Exit(1)
		}
		fd, err := n.open(fdRequest(request[0]))
		if err != nil {
			errno, _ := errors.AsType[unix.Errno](err)
			_, _ = socket.Write([]byte{byte(max(errno, unix.EPERM))}) // the next read fails too
			continue
		}
		_ = unix.Sendmsg(fdSocketFD, []byte{0}, unix.UnixRights(fd), nil, unix.MSG_NOSIGNAL)
		closeAll(fd)
	}
}

func (n *innerNetwork) open(request fdRequest) (int, error) {
	switch request {
	case wantNamespace:
		return unix.FcntlInt(uintptr(n.namespace), unix.F_DUPFD_CLOEXEC, 0)
	case wantTun:
		return n.tun.fd, n.tun.err
	case wantStart:
		close(n.mayStart)
		listener := <-n.listener
		return listener.fd, listener.err
	case wantTCP:
		return unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	case wantTCP6:
		return unix.Socket(unix.AF_INET6, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	case wantUDP:
		return unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	case wantUDP6:
		return unix.Socket(unix.AF_INET6, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	default:
		tables := map[fdRequest]string{
			wantTCPTable: "tcp", wantTCP6Table: "tcp6", wantUDPTable: "udp", wantUDP6Table: "udp6", wantCounts: "sockstat", wantCounts6: "sockstat6",
		}
		return openOfThread("net/" + tables[request])
	}
}

func bringLoopbackUp() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer closeAll(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
