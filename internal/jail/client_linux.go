package jail

import (
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
)

// Client returns the pid of the sandboxed process that connected from the given address, or 0. It reads
// much of /proc, and a process can hide from it, so use it only to explain a refusal.
func (listener *ProxyListener) Client(from net.Addr) (pid uint32) {
	var socket string
	for _, name := range namesIn("/proc") {
		id, err := strconv.ParseUint(name, 10, 32)
		dir := "/proc/" + name
		if err != nil || !linksTo(dir+"/ns/net", listener.namespace) {
			continue
		}
		if socket == "" {
			socket = socketBetween(dir, from, listener.Addr())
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

// linksTo reports whether a symlink's text is want. It never follows the link, which may lead into the server's own mount.
func linksTo(link, want string) bool {
	target, err := os.Readlink(link)
	return err == nil && target == want
}

// socketBetween finds the TCP socket between two addresses in the network namespace of process, a directory in /proc.
// It returns the name that /proc/PID/fd has for the socket, or "none".
// It also searches tcp6, because Java uses IPv6 sockets even for an IPv4 address.
func socketBetween(process string, from, to net.Addr) string {
	const local, remote, inode = 1, 2, 9
	near := procNetAddress(from)
	far := procNetAddress(to)
	for _, table := range []string{"/net/tcp", "/net/tcp6"} {
		text, _ := os.ReadFile(process + table)
		for line := range strings.Lines(string(text)) {
			f := strings.Fields(line)
			if len(f) > inode && strings.HasSuffix(f[local], near) && strings.HasSuffix(f[remote], far) {
				return "socket:[" + f[inode] + "]"
			}
		}
	}
	return "none"
}

// procNetAddress formats an IPv4 address and port as /proc/net/tcp does.
func procNetAddress(address net.Addr) string {
	tcp := address.(*net.TCPAddr)
	return fmt.Sprintf("%08X:%04X", binary.NativeEndian.Uint32(tcp.IP.To4()), tcp.Port)
}
