package jail

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// ProxyListener is a socket that listens in the command's network namespace. It is the only way out of that namespace.
type ProxyListener struct {
	net.Listener
	// namespace is the network namespace, as the /proc/PID/ns/net links name it.
	namespace string
	// counters is the network's /proc/net/snmp.
	counters *os.File
}

// sendProxyListener listens at the given address, and sends the server the socket, the network namespace and its counters.
// It runs in init, on the thread that is in the command's network namespace.
func sendProxyListener(at netip.AddrPort) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	fds := []int{socket}
	defer func() { closeAll(fds...) }()
	if err := unix.Bind(socket, &unix.SockaddrInet4{Addr: at.Addr().As4(), Port: int(at.Port())}); err != nil {
		return os.NewSyscallError("bind", err)
	}
	if err := unix.Listen(socket, unix.SOMAXCONN); err != nil {
		return os.NewSyscallError("listen", err)
	}
	for _, path := range []string{"/proc/thread-self/ns/net", "/proc/thread-self/net/snmp"} {
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return pathError("open", path, err)
		}
		fds = append(fds, fd)
	}
	fdSocket := newLink(os.NewFile(fdSocketFD, "fdSocket"))
	defer fdSocket.close()
	return fdSocket.sendFDs(fds...)
}

// receiveProxyListener receives what sendProxyListener sent, and passes it to Config.ServeProxy. It runs in the server.
func (j *Jail) receiveProxyListener() error {
	if !j.config.Proxy.IsValid() {
		return nil
	}
	fds, err := j.init.fdSocket.receiveFDs(3)
	if errors.Is(err, errInitEnded) {
		return nil // Run reads the reason from init's report
	}
	if err != nil {
		return err
	}
	socket := os.NewFile(uintptr(fds[0]), "proxy")
	defer release(socket)
	namespaceFD := fds[1]
	defer closeAll(namespaceFD)
	listener := &ProxyListener{counters: os.NewFile(uintptr(fds[2]), "snmp")}
	listener.namespace, err = os.Readlink(fdLink(namespaceFD))
	if err == nil {
		listener.Listener, err = net.FileListener(socket)
	}
	if err != nil {
		release(listener.counters)
		return fmt.Errorf("cannot take over the proxy's socket: %w", err)
	}
	j.config.ServeProxy(listener)
	return nil
}

// Close stops listening, and releases the network namespace.
func (listener *ProxyListener) Close() error {
	release(listener.counters)
	return listener.Listener.Close()
}

// Bypassed reports whether a sandboxed process seems to have tried to reach the network without the proxy.
func (listener *ProxyListener) Bypassed() bool {
	text, _ := io.ReadAll(io.NewSectionReader(listener.counters, 0, 1<<16))
	return countsUndeliverable(string(text))
}

// countsUndeliverable reports whether the text of /proc/net/snmp counts a packet that had no route, or a datagram that had no listener,
// such as a DNS query to loopback. For each protocol, the file has a line of names and then a line of values.
func countsUndeliverable(snmp string) bool {
	var names []string
	for line := range strings.Lines(snmp) {
		fields := strings.Fields(line)
		for i, name := range names[:min(len(names), len(fields))] {
			sameProtocol := names[0] == fields[0]
			isFailureCounter := name == "OutNoRoutes" || name == "NoPorts"
			if sameProtocol && isFailureCounter && fields[i] != "0" {
				return true
			}
		}
		names = fields
	}
	return false
}
