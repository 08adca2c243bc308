package jail

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// Network is the server's handle for the command's own network. It is safe for concurrent use.
type Network struct {
	// Watcher may be set during Config.ServeNetwork.
	Watcher Watcher
	// namespace is the network namespace, as the /proc/PID/ns/net links name it.
	namespace string

	// counts are its /proc/net/sockstat and sockstat6, once CountTCP has opened them.
	counts []*os.File

	mu     sync.Mutex // lets one request use socket at a time
	socket *os.File
}

// serveNetwork hands the network to Config.ServeNetwork, and then lets the command start.
func (j *Jail) serveNetwork() error {
	if j.config.Network != OwnNetwork {
		return nil
	}
	n := &Network{socket: j.init.fdSocket.socket}
	namespace, err := n.request(wantNamespace)
	if err != nil {
		return err
	}
	defer release(namespace)
	n.namespace, err = os.Readlink(fdLink(int(namespace.Fd())))
	if err != nil {
		return err
	}
	if err := j.config.ServeNetwork(n); err != nil {
		return err
	}
	listener, err := n.request(wantStart)
	if err == nil {
		go n.watch(listener)
	} else if !errors.Is(err, errInitEnded) {
		n.Watcher.Unwatched()
	}
	return nil
}

func (n *Network) request(want fdRequest) (*os.File, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	raw, err := n.socket.SyscallConn()
	if err != nil {
		return nil, errInitEnded
	}
	reply := make([]byte, 1)
	rights := make([]byte, unix.CmsgSpace(4))
	var count, size int
	_ = raw.Control(func(fd uintptr) { // count stays 0 after any failure
		if unix.Sendmsg(int(fd), []byte{byte(want)}, nil, nil, unix.MSG_NOSIGNAL) == nil {
			count, size, _, _, _ = unix.Recvmsg(int(fd), reply, rights, unix.MSG_CMSG_CLOEXEC)
		}
	})
	if count != 1 {
		return nil, errInitEnded
	}
	if reply[0] != 0 {
		return nil, unix.Errno(reply[0])
	}
	messages, err := unix.ParseSocketControlMessage(rights[:size])
	if err != nil || len(messages) == 0 {
		return nil, unix.EMFILE
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil || len(fds) == 0 {
		return nil, unix.EMFILE
	}
	return os.NewFile(uintptr(fds[0]), "network"), nil
}

// Tun returns the device that has the command's packets for every other address. Call it once.
// After an error, the command has only its loopback.
func (n *Network) Tun() (*os.File, error) { return n.request(wantTun) }

// withSocket makes a socket inside for an address, and has prepare bind or connect it.
func (n *Network) withSocket(v4, v6 fdRequest, at netip.AddrPort, prepare func(fd int, address unix.Sockaddr) error) (*os.File, error) {
	want := v6
	var address unix.Sockaddr = &unix.SockaddrInet6{Addr: at.Addr().As16(), Port: int(at.Port())}
	if at.Addr().Is4() {
		want = v4
		address = &unix.SockaddrInet4{Addr: at.Addr().As4(), Port: int(at.Port())}
	}
	socket, err := n.request(want)
	if err != nil {
		return nil, err
	}
	if err := prepare(int(socket.Fd()), address); err != nil {
		release(socket)
		return nil, err
	}
	return socket, nil
}

// bindTCP binds as servers do, in spite of the closed connections that the port still has.
func bindTCP(fd int, address unix.Sockaddr) error {
	if err := unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1); err != nil {
		return err
	}
	return unix.Bind(fd, address)
}

// Listen listens for TCP inside.
func (n *Network) Listen(at netip.AddrPort) (net.Listener, error) {
	socket, err := n.withSocket(wantTCP, wantTCP6, at, func(fd int, address unix.Sockaddr) error {
		if err := bindTCP(fd, address); err != nil {
			return err
		}
		return unix.Listen(fd, unix.SOMAXCONN)
	})
	if err != nil {
		return nil, err
	}
	defer release(socket)
	return net.FileListener(socket)
}

// IsTaken reports whether something inside listens at an address.
func (n *Network) IsTaken(at netip.AddrPort) bool {
	socket, err := n.withSocket(wantTCP, wantTCP6, at, bindTCP)
	if err == nil {
		release(socket)
	}
	return errors.Is(err, unix.EADDRINUSE)
}

// ListenPacket listens for UDP inside.
func (n *Network) ListenPacket(at netip.AddrPort) (net.PacketConn, error) {
	socket, err := n.withSocket(wantUDP, wantUDP6, at, unix.Bind)
	if err != nil {
		return nil, err
	}
	defer release(socket)
	return net.FilePacketConn(socket)
}

// Dial connects to a TCP server inside.
func (n *Network) Dial(to netip.AddrPort) (*net.TCPConn, error) {
	socket, err := n.withSocket(wantTCP, wantTCP6, to, func(fd int, address unix.Sockaddr) error {
		if err := unix.SetNonblock(fd, true); err != nil {
			return err
		}
		if err := unix.Connect(fd, address); !errors.Is(err, unix.EINPROGRESS) {
			return err
		}
		return nil // the first read or write has the outcome
	})
	if err != nil {
		return nil, err
	}
	defer release(socket)
	conn, err := net.FileConn(socket)
	if err != nil {
		return nil, err
	}
	return conn.(*net.TCPConn), nil
}
