package direct

import (
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/policy"
)

const (
	dnsPort = 53
	// queryTimeout is longer than a resolver waits.
	queryTimeout = 10 * time.Second
	// queryFlowTimeout is how long one client port is read. A later query starts afresh.
	queryFlowTimeout = time.Second
	// maxQuery is more than a question needs, and maxAnswer is the size that is offered for an answer over UDP.
	maxQuery  = 1024
	maxAnswer = 1232
)

// readResolvConf is called for each use, since the file changes with the network that the machine is on.
func readResolvConf() (servers []netip.Addr, searched []string) {
	for fields := range linesOf("/etc/resolv.conf") {
		if fields[0] == "search" || fields[0] == "domain" {
			searched = append(searched, fields[1:]...)
		}
		if addr, err := netip.ParseAddr(fields[min(1, len(fields)-1)]); err == nil && fields[0] == "nameserver" {
			servers = append(servers, addr)
		}
	}
	if servers == nil {
		servers = append(servers, netip.MustParseAddr("127.0.0.1"))
	}
	return servers, searched
}

// isNameServer reports whether an address is one of the host's resolvers. A query to any other is a connection like the rest.
func isNameServer(to netip.AddrPort) bool {
	if to.Port() != dnsPort {
		return false
	}
	servers, _ := readResolvConf()
	return slices.Contains(servers, to.Addr())
}

// listenForQueries stands in for the resolvers on the host's loopback, such as systemd's and Docker's.
func (n *Network) listenForQueries() {
	servers, _ := readResolvConf()
	for _, addr := range servers {
		server := netip.AddrPortFrom(addr, dnsPort)
		if !addr.IsLoopback() {
			continue
		}
		if socket, err := n.inside.ListenPacket(server); err == nil {
			n.closeAtEnd(socket)
			go n.answerDatagrams(socket, server)
		}
		if listener, err := n.inside.Listen(server); err == nil {
			go n.accept(listener, func(client *net.TCPConn) { n.answerStream(client, server) })
		}
	}
}

// answerDatagrams returns once socket cannot be read, and every query has its answer.
func (n *Network) answerDatagrams(socket net.PacketConn, server netip.AddrPort) {
	var answering sync.WaitGroup
	defer answering.Wait()
	for {
		query := make([]byte, maxQuery)
		size, client, err := socket.ReadFrom(query)
		if err != nil {
			return
		}
		answering.Add(1)
		isServed := n.spawn(func() {
			defer answering.Done()
			if answer := n.answer(query[:size], client, server); answer != nil {
				_, _ = socket.WriteTo(answer, client) // the client asks again
			}
		})
		if !isServed {
			answering.Done()
		}
	}
}

func (n *Network) answerStream(client net.Conn, server netip.AddrPort) {
	for {
		_ = client.SetDeadline(time.Now().Add(2 * queryTimeout))
		query, err := readMessage(client)
		if err != nil {
			return
		}
		answer := n.answer(query, client.RemoteAddr(), server)
		if answer == nil || writeMessage(client, answer) != nil {
			return
		}
	}
}

func readMessage(stream io.Reader) ([]byte, error) {
	var length uint16
	if err := binary.Read(stream, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	message := make([]byte, length)
	_, err := io.ReadFull(stream, message)
	return message, err
}

func writeMessage(stream io.Writer, message []byte) error {
	_, err := stream.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(message))), message...))
	return err
}

// answer gives the reply to a query, or nil if there is none.
func (n *Network) answer(packed []byte, client net.Addr, server netip.AddrPort) []byte {
	var query dnsmessage.Message
	if query.Unpack(packed) != nil || len(query.Questions) != 1 {
		return nil
	}
	question := query.Questions[0]
	reply := dnsmessage.Message{Questions: query.Questions}
	reply.Header = dnsmessage.Header{ID: query.ID, Response: true, RecursionDesired: true, RecursionAvailable: true, RCode: dnsmessage.RCodeNameError}
	to, err := guard.ParseLookup(question.Name.String())
	d := n.gateway.Decide(to)
	switch {
	case err != nil:
	case d.GoesAhead():
		answer, err := forwardQuery(&query, client.Network(), server)
		if err == nil {
			n.learn(to.Name, answer)
			return answer
		}
		reply.RCode = dnsmessage.RCodeServerFailure
	case isMadeUpByResolver(to.Name):
	case d.Verdict == policy.Ask:
		// The person is asked at the connection, whose port is known and whose client can wait.
		if addr, found := n.names.addPending(to.Name); found {
			reply.RCode = dnsmessage.RCodeSuccess
			reply.Answers = answerWith(question, addr)
		}
	case question.Type != dnsmessage.TypeAAAA: // the query for the other family comes with it
		_ = n.gateway.Check(n.gateway.Context(), func() uint32 { return n.inside.Client(client) }, to) // it records the refusal
	}
	answer, _ := reply.Pack() // nil is no reply
	return answer
}

// isMadeUpByResolver reports whether a name is a reverse lookup, or has a search domain added. Its refusal would tell nobody anything.
func isMadeUpByResolver(name string) bool {
	_, searched := readResolvConf()
	return slices.ContainsFunc(append(searched, "arpa"), func(domain string) bool {
		return strings.HasSuffix(name, "."+strings.ToLower(strings.Trim(domain, ".")))
	})
}

func answerWith(question dnsmessage.Question, addr netip.Addr) []dnsmessage.Resource {
	if question.Type != dnsmessage.TypeA {
		return nil
	}
	header := dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}
	return []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AResource{A: addr.As4()}}}
}

// forwardQuery sends the question alone, since the rest of a query was not judged.
func forwardQuery(query *dnsmessage.Message, network string, server netip.AddrPort) ([]byte, error) {
	clean := dnsmessage.Message{Header: dnsmessage.Header{ID: query.ID, RecursionDesired: true}, Questions: query.Questions}
	if len(query.Additionals) > 0 {
		option := dnsmessage.Resource{Body: &dnsmessage.OPTResource{}}
		const wantsDNSSEC = false
		_ = option.Header.SetEDNS0(maxAnswer, dnsmessage.RCodeSuccess, wantsDNSSEC) // it cannot fail
		clean.Additionals = append(clean.Additionals, option)
	}
	packed, err := clean.Pack()
	if err != nil {
		return nil, err
	}
	conn, err := net.DialTimeout(network, server.String(), queryTimeout)
	if err != nil {
		return nil, err
	}
	defer conn.Close() //nolint:errcheck // the answer has been read
	_ = conn.SetDeadline(time.Now().Add(queryTimeout))
	if network == "tcp" {
		if err := writeMessage(conn, packed); err != nil {
			return nil, err
		}
		return readMessage(conn)
	}
	if _, err := conn.Write(packed); err != nil {
		return nil, err
	}
	answer := make([]byte, 4*maxAnswer)
	size, err := conn.Read(answer)
	return answer[:size], err
}

// learn notes the addresses in the answer for a name.
func (n *Network) learn(name string, packed []byte) {
	var parser dnsmessage.Parser
	if _, err := parser.Start(packed); err != nil || parser.SkipAllQuestions() != nil {
		return
	}
	for {
		record, err := parser.Answer()
		if err != nil {
			return
		}
		switch body := record.Body.(type) {
		case *dnsmessage.AResource:
			n.names.add(netip.AddrFrom4(body.A), name)
		case *dnsmessage.AAAAResource:
			n.names.add(netip.AddrFrom16(body.AAAA).Unmap(), name)
		}
	}
}
