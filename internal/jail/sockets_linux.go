package jail

import (
	"encoding/binary"
	"encoding/hex"
	"io"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
)

// socket is a line of a table such as /proc/net/tcp.
type socket struct {
	local       netip.AddrPort
	isListening bool
	inode       string
}

func parseSockets(table []byte) (sockets []socket) {
	const local, state, inode = 1, 3, 9
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		if len(fields) <= inode {
			continue
		}
		addressText, portText, _ := strings.Cut(fields[local], ":")
		words, _ := hex.DecodeString(addressText)
		port, err := strconv.ParseUint(portText, 16, 16)
		if err != nil {
			continue // the heading
		}
		for i := 0; i+4 <= len(words); i += 4 {
			binary.NativeEndian.PutUint32(words[i:], binary.BigEndian.Uint32(words[i:]))
		}
		addr, _ := netip.AddrFromSlice(words)
		sockets = append(sockets, socket{local: netip.AddrPortFrom(addr.Unmap(), uint16(port)), isListening: fields[state] == "0A", inode: fields[inode]})
	}
	return sockets
}

func (n *Network) sockets(tables ...fdRequest) (all []socket) {
	for _, table := range tables {
		if file, err := n.request(table); err == nil {
			text, _ := io.ReadAll(file)
			release(file)
			all = append(all, parseSockets(text)...)
		}
	}
	return all
}

func listenersAmong(sockets []socket) (addresses []netip.AddrPort) {
	for _, s := range sockets {
		if s.isListening {
			addresses = append(addresses, s.local)
		}
	}
	return addresses
}

// Listeners gives the addresses at which TCP sockets listen inside.
func (n *Network) Listeners() []netip.AddrPort {
	return listenersAmong(n.sockets(wantTCPTable, wantTCP6Table))
}

// CountTCP gives the number of TCP sockets inside that listen or are connected. Only one goroutine may call it.
func (n *Network) CountTCP() (total int) {
	if n.counts == nil {
		for _, want := range []fdRequest{wantCounts, wantCounts6} {
			if file, err := n.request(want); err == nil {
				n.counts = append(n.counts, file)
			}
		}
	}
	text := make([]byte, 512)
	for _, file := range n.counts {
		size, _ := file.ReadAt(text, 0) // it is shorter than the buffer
		_, rest, _ := strings.Cut(string(text[:size]), "TCP")
		if fields := strings.Fields(rest); len(fields) > 2 { // as in "TCP6: inuse 3"
			count, _ := strconv.Atoi(fields[2])
			total += count
		}
	}
	return total
}

// HostListeners gives the addresses at which TCP sockets listen on the host.
func HostListeners() []netip.AddrPort {
	v4, _ := os.ReadFile("/proc/net/tcp")
	v6, _ := os.ReadFile("/proc/net/tcp6") // the kernel may lack IPv6
	return listenersAmong(parseSockets(append(v4, v6...)))
}

// Client returns the pid of the sandboxed process that connected from the given address, or 0. It reads
// much of /proc, and a process can hide from it, so use it only to explain a refusal.
func (n *Network) Client(from net.Addr) (pid uint32) {
	link := n.linkOfSocket(from)
	for _, name := range namesIn("/proc") {
		id, err := strconv.ParseUint(name, 10, 32)
		dir := "/proc/" + name
		if err != nil || !linksTo(dir+"/ns/net", n.namespace) {
			continue
		}
		for _, fd := range namesIn(dir + "/fd") {
			if linksTo(dir+"/fd/"+fd, link) {
				return uint32(id)
			}
		}
	}
	return 0
}

// linkOfSocket returns the name that /proc/PID/fd has for the socket at an address, or "none".
// It also searches the IPv6 table, because Java uses IPv6 sockets even for an IPv4 address.
func (n *Network) linkOfSocket(at net.Addr) string {
	tables := []fdRequest{wantTCPTable, wantTCP6Table}
	if at.Network() == "udp" {
		tables = []fdRequest{wantUDPTable, wantUDP6Table}
	}
	address, _ := netip.ParseAddrPort(at.String())
	for _, s := range n.sockets(tables...) {
		if s.local.Port() == address.Port() && !s.isListening && s.inode != "0" {
			return "socket:[" + s.inode + "]"
		}
	}
	return "none"
}

func namesIn(dir string) []string {
	folder, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer release(folder)
	names, _ := folder.Readdirnames(0)
	return names
}

// linksTo reports whether a symlink's text is want. It never follows the link, which may lead into the server's own mount.
func linksTo(link, want string) bool {
	target, err := os.Readlink(link)
	return err == nil && target == want
}
