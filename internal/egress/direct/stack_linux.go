package direct

import (
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/log"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/link/channel"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv6"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/tcpip/transport/udp"
	"gvisor.dev/gvisor/pkg/waiter"

	"github.com/sandboxfs/sandboxfs/internal/egress"
	"github.com/sandboxfs/sandboxfs/internal/jail"
)

const (
	// udpTimeout ends an exchange of datagrams in which the host is silent.
	udpTimeout = 2 * time.Minute
	// refusedUDPTimeout is how long further datagrams are dropped after a refusal, so that each is not a record.
	refusedUDPTimeout = 5 * time.Second
	maxExchanges      = 512
	maxDatagram       = 64 << 10
)

// readPackets feeds the stack, which it starts at the first packet: most commands send none.
func (n *Network) readPackets(tun *os.File) {
	link := sync.OnceValue(func() *channel.Endpoint { return n.startStack(tun) })
	packet := make([]byte, jail.TunMTU)
	for {
		size, err := tun.Read(packet)
		if err != nil {
			return
		}
		if protocol, isCarried := protocolOf(packet[:size]); isCarried {
			p := stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: buffer.MakeWithData(packet[:size])})
			link().InjectInbound(protocol, p)
			p.DecRef()
		}
	}
}

// protocolOf reports whether a packet is TCP or UDP for one host. The stack would itself answer a ping, whatever its address.
func protocolOf(packet []byte) (protocol tcpip.NetworkProtocolNumber, isCarried bool) {
	var ip header.Network
	switch {
	case header.IPv4(packet).IsValid(len(packet)):
		ip = header.IPv4(packet)
		protocol = ipv4.ProtocolNumber
	case header.IPv6(packet).IsValid(len(packet)):
		ip = header.IPv6(packet)
		protocol = ipv6.ProtocolNumber
	default:
		return 0, false
	}
	to := addrOf(ip.DestinationAddress())
	isForOneHost := to.IsGlobalUnicast() || to.IsLinkLocalUnicast() && to.Is4()
	return protocol, isForOneHost && (ip.TransportProtocol() == tcp.ProtocolNumber || ip.TransportProtocol() == udp.ProtocolNumber)
}

func addrOf(address tcpip.Address) netip.Addr {
	addr, _ := netip.AddrFromSlice(address.AsSlice())
	return addr.Unmap()
}

// startStack starts a stack that answers for every address.
func (n *Network) startStack(tun *os.File) *channel.Endpoint {
	const nic = 1
	const queueLength = 1024
	log.SetTarget(&log.Writer{Next: io.Discard}) // the terminal is the command's
	s := stack.New(stack.Options{
		NetworkProtocols:   []stack.NetworkProtocolFactory{ipv4.NewProtocol, ipv6.NewProtocol},
		TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol, udp.NewProtocol},
	})
	link := channel.New(queueLength, jail.TunMTU, "")
	link.LinkEPCapabilities = stack.CapabilityRXChecksumOffload // nothing on the way can damage a packet
	link.AddNotify(&packetWriter{link: link, tun: tun})
	// These calls fail only for a wrong NIC or option.
	_ = s.CreateNIC(nic, link)
	_ = s.SetPromiscuousMode(nic, true)
	_ = s.SetSpoofing(nic, true)
	_ = s.SetTransportProtocolOption(tcp.ProtocolNumber, new(tcpip.TCPSACKEnabled(true)))
	s.SetRouteTable([]tcpip.Route{{Destination: header.IPv4EmptySubnet, NIC: nic}, {Destination: header.IPv6EmptySubnet, NIC: nic}})
	s.SetTransportProtocolHandler(tcp.ProtocolNumber, tcp.NewForwarder(s, 0, maxFlows, n.onTCP).HandlePacket)
	s.SetTransportProtocolHandler(udp.ProtocolNumber, udp.NewForwarder(s, n.onUDP).HandlePacket)
	return link
}

// packetWriter sends the stack's packets to the sandbox, on the goroutine that made them.
type packetWriter struct {
	link *channel.Endpoint
	tun  *os.File

	mu     sync.Mutex // keeps the packets in order, and guards packet
	packet []byte
}

func (w *packetWriter) WriteNotify() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for p := w.link.Read(); p != nil; p = w.link.Read() {
		w.packet = w.packet[:0]
		for _, part := range p.AsSlices() {
			w.packet = append(w.packet, part...)
		}
		p.DecRef()
		_, _ = w.tun.Write(w.packet) // a network may lose a packet
	}
}

func endsOf(id stack.TransportEndpointID) (from, to netip.AddrPort) {
	return netip.AddrPortFrom(addrOf(id.RemoteAddress), id.RemotePort), netip.AddrPortFrom(addrOf(id.LocalAddress), id.LocalPort)
}

// onTCP connects to the host before it answers the client, so that a refusal or a closed port fails the client's connect.
func (n *Network) onTCP(request *tcp.ForwarderRequest) {
	const reset = true
	from, to := endsOf(request.ID())
	isServed := n.spawn(func() {
		serve := func(client egress.Conn) { n.answerStream(client, to) }
		if !isNameServer(to) {
			host, err := n.gateway.Dial(egress.Route{Client: net.TCPAddrFromAddrPort(from), Candidates: n.names.candidates(to)})
			if err != nil {
				request.Complete(reset)
				return
			}
			defer host.Close() //nolint:errcheck // Relay may have closed it
			serve = func(client egress.Conn) { n.gateway.Relay(client, host) }
		}
		var queue waiter.Queue
		endpoint, err := request.CreateEndpoint(&queue)
		request.Complete(err != nil)
		if err == nil {
			defer endpoint.Close()
			serve(stackConn{TCPConn: gonet.NewTCPConn(&queue, endpoint), endpoint: endpoint})
		}
	})
	if !isServed {
		request.Complete(reset)
	}
}

// stackConn is the stack's end of a client's connection.
type stackConn struct {
	*gonet.TCPConn
	endpoint tcpip.Endpoint
}

// SetLinger is called only with 0.
func (c stackConn) SetLinger(int) error {
	c.endpoint.Abort()
	return nil
}

func (n *Network) onUDP(request *udp.ForwarderRequest) {
	from, to := endsOf(request.ID())
	var queue waiter.Queue
	endpoint, err := request.CreateEndpoint(&queue)
	if err != nil {
		return
	}
	client := gonet.NewUDPConn(&queue, endpoint)
	if !isNameServer(to) {
		n.makeRoomFor(client)
		go n.relayDatagrams(client, egress.Route{Client: net.UDPAddrFromAddrPort(from), Candidates: n.names.candidates(to)})
		return
	}
	isServed := n.spawn(func() {
		defer endpoint.Close()
		_ = client.SetReadDeadline(time.Now().Add(queryFlowTimeout))
		n.answerDatagrams(client, to)
	})
	if !isServed {
		endpoint.Close()
	}
}

// makeRoomFor ends the oldest exchange of datagrams if there are too many, since nothing tells when a client has finished with one.
// Only the goroutine that reads the packets calls it.
func (n *Network) makeRoomFor(client net.Conn) {
	if len(n.exchanges) == maxExchanges {
		_ = n.exchanges[0].Close()
		n.exchanges = n.exchanges[1:]
	}
	n.exchanges = append(n.exchanges, client)
}

func (n *Network) relayDatagrams(client net.Conn, route egress.Route) {
	host, err := n.gateway.DialUDP(route)
	if err != nil {
		time.AfterFunc(refusedUDPTimeout, func() { _ = client.Close() })
		return
	}
	pass := func(to, from net.Conn) {
		defer host.Close()   //nolint:errcheck // the other direction may have closed it
		defer client.Close() //nolint:errcheck // likewise
		for datagram := make([]byte, maxDatagram); ; {
			_ = host.SetReadDeadline(time.Now().Add(udpTimeout))
			size, err := from.Read(datagram)
			if err == nil {
				_, err = to.Write(datagram[:size])
			}
			if err != nil {
				return
			}
		}
	}
	go pass(host, client)
	pass(client, host)
}
