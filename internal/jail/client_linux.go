package jail

import (
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
)

// Client finds the process inside that has connected from an address, or gives 0. It reads
// much of /proc, and a process can hide from it, so it serves only to explain a refusal.
func (o *ProxyListener) Client(from net.Addr) (pid uint32) {
	var socket string
	for _, name := range namesIn("/proc") {
		id, err := strconv.ParseUint(name, 10, 32)
		dir := "/proc/" + name
		if err != nil || !linksTo(dir+"/ns/net", o.namespace) {
			continue
		}
		if socket == "" {
			socket = socketBetween(dir, from, o.Addr())
		}
		for _, fd := range namesIn(dir + "/fd") {
			if linksTo(dir+"/fd/"+fd, socket) {
				return uint32(id)
			}
		}
	}
	return 0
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

// linksTo never follows the link, which may lead into the server's own mount.
func linksTo(link, want string) bool {
	target, err := os.Readlink(link)
	return err == nil && target == want
}

// socketBetween names a socket of a process's network as its descriptors do. Java's are IPv6 even for an IPv4 address.
func socketBetween(process string, from, to net.Addr) string {
	const local, remote, inode = 1, 2, 9
	near, far := inTable(from), inTable(to)
	for _, table := range []string{"/net/tcp", "/net/tcp6"} {
		text, _ := os.ReadFile(process + table)
		for line := range strings.Lines(string(text)) {
			if f := strings.Fields(line); len(f) > inode && strings.HasSuffix(f[local], near) && strings.HasSuffix(f[remote], far) {
				return "socket:[" + f[inode] + "]"
			}
		}
	}
	return "none"
}

func inTable(address net.Addr) string {
	tcp := address.(*net.TCPAddr)
	return fmt.Sprintf("%08X:%04X", binary.NativeEndian.Uint32(tcp.IP.To4()), tcp.Port)
}
