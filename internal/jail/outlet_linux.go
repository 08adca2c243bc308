package jail

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// ProxyListener is the one way out of a command's network: a socket that listens in there.
type ProxyListener struct {
	net.Listener
	// namespace is the network's, as the links in /proc name it.
	namespace string
	// counters is the network's /proc/net/snmp.
	counters *os.File
}

// offerOutlet is init's half, on the thread that is in the command's network.
func offerOutlet(at netip.AddrPort) error {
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
	hatch := newLink(os.NewFile(hatchFD, "hatch"))
	defer hatch.close()
	return hatch.greet(fds...)
}

// awaitOutlet is the server's half.
func (j *Jail) awaitOutlet() error {
	if !j.config.Proxy.IsValid() {
		return nil
	}
	fds, err := j.init.hatch.awaitGreeting(3)
	if errors.Is(err, errInitEnded) {
		return nil // its report has the reason
	} else if err != nil {
		return err
	}
	socket, o := os.NewFile(uintptr(fds[0]), "proxy"), &ProxyListener{counters: os.NewFile(uintptr(fds[2]), "snmp")}
	defer release(socket)
	defer closeAll(fds[1])
	if o.namespace, err = os.Readlink("/proc/self/fd/" + strconv.Itoa(fds[1])); err == nil {
		o.Listener, err = net.FileListener(socket)
	}
	if err != nil {
		release(o.counters)
		return fmt.Errorf("cannot take over the proxy's socket: %w", err)
	}
	j.config.ServeProxy(o)
	return nil
}

// Close stops listening, and lets go of the network.
func (o *ProxyListener) Close() error {
	release(o.counters)
	return o.Listener.Close()
}

// Bypassed reports whether something inside seems to have tried to get out by itself.
func (o *ProxyListener) Bypassed() bool {
	text, _ := io.ReadAll(io.NewSectionReader(o.counters, 0, 1<<16))
	return countsDeadEnds(string(text))
}

// countsDeadEnds looks for a packet with no route, or a datagram that nobody took, as a query to a resolver on loopback is.
func countsDeadEnds(snmp string) bool {
	var names []string
	for line := range strings.Lines(snmp) {
		fields := strings.Fields(line)
		for i, name := range names[:min(len(names), len(fields))] {
			if names[0] == fields[0] && (name == "OutNoRoutes" || name == "NoPorts") && fields[i] != "0" {
				return true
			}
		}
		names = fields
	}
	return false
}
