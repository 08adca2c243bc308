package direct

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/egress/duplex"
	"github.com/sandboxfs/sandboxfs/internal/jail"
)

const (
	// maxForwards is how many of the host's ports a sandbox can take.
	maxForwards = 128
	// pollInterval is how often the sandbox's sockets are counted, which is cheap. A change in their number starts a scan.
	pollInterval = 50 * time.Millisecond
	// scanInterval is the longest time between scans while there are sockets, as one may come just as another goes.
	scanInterval = time.Second
	// lingerTimeout is how long a client may stay once the server has finished.
	lingerTimeout = time.Minute
)

var loopback4 = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// Ports makes the servers in a sandbox reachable on the host's loopback. It is safe for concurrent use.
type Ports struct {
	// Reserved are the host's ports that the user's settings name. A server that took one would get the user's logins.
	Reserved []uint16
	// Proxy is where the gateway's proxy listens inside, if it does.
	Proxy netip.AddrPort
	Warn  func(message string)

	network *Network

	mu sync.Mutex // guards the fields below
	// forwards are by their port inside.
	forwards map[uint16]*forward
	// moved has the host's port for each server that could not have its own.
	moved map[uint16]uint16
}

type forward struct {
	hostPort  uint16
	listeners []net.Listener
	// to is the server's address inside.
	to netip.AddrPort
}

func (p *Ports) start(n *Network) {
	p.network = n
	p.forwards = map[uint16]*forward{}
	p.moved = map[uint16]uint16{}
	go p.follow()
}

// Has reports whether a port of the host's leads into the sandbox.
func (p *Ports) Has(hostPort uint16) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, f := range p.forwards {
		if f.hostPort == hostPort {
			return true
		}
	}
	return false
}

func (p *Ports) follow() {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	var scanned time.Time
	known := 0
	for {
		select {
		case <-p.network.gateway.Context().Done():
			return
		case <-ticker.C:
		}
		count := p.network.inside.CountTCP()
		if count != known || count > 0 && time.Since(scanned) > scanInterval {
			p.update(p.network.commandsListeners())
			scanned = time.Now()
			known = count
		}
	}
}

func (p *Ports) update(servers []netip.AddrPort) {
	p.mu.Lock()
	defer p.mu.Unlock()
	wanted := map[uint16]netip.AddrPort{}
	for _, at := range slices.Backward(servers) {
		wanted[at.Port()] = netip.AddrPortFrom(jail.OrLoopback(at.Addr()), at.Port())
	}
	for port, f := range p.forwards {
		if wanted[port] != f.to {
			f.close()
			delete(p.forwards, port)
		}
	}
	for port, to := range wanted {
		if p.forwards[port] == nil && len(p.forwards) < maxForwards {
			p.add(to)
		}
	}
}

// add needs p.mu.
func (p *Ports) add(to netip.AddrPort) {
	f := &forward{to: to}
	port := to.Port()
	var err error = syscall.EADDRINUSE
	if !slices.Contains(p.Reserved, port) {
		err = f.listen(port)
	}
	// A server that restarts keeps the port that it was given.
	if err != nil && (p.moved[port] == 0 || f.listen(p.moved[port]) != nil) {
		if f.listen(0) != nil {
			return // the next scan tries again
		}
		p.moved[port] = f.hostPort
		p.Warn(fmt.Sprintf("port %d is in use or reserved on the host, so the sandbox's server is at localhost:%d there", port, f.hostPort))
	}
	p.forwards[port] = f
	for _, listener := range f.listeners {
		go p.network.accept(listener, func(client *net.TCPConn) {
			if server, err := p.network.inside.Dial(to); err == nil {
				duplex.Join(client, server, lingerTimeout)
			}
		})
	}
}

// listen takes a port on both of the host's loopback addresses, since localhost may mean either. With 0, it takes any.
func (f *forward) listen(port uint16) error {
	v4, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(netip.AddrPortFrom(loopback4, port)))
	if err != nil {
		return err
	}
	port = v4.Addr().(*net.TCPAddr).AddrPort().Port()
	v6, err := net.ListenTCP("tcp6", net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.IPv6Loopback(), port)))
	if errors.Is(err, syscall.EADDRINUSE) {
		_ = v4.Close()
		return err
	}
	f.hostPort = port
	f.listeners = []net.Listener{v4}
	if err == nil { // the host may lack IPv6
		f.listeners = append(f.listeners, v6)
	}
	return nil
}

func (f *forward) close() {
	for _, listener := range f.listeners {
		_ = listener.Close()
	}
}
