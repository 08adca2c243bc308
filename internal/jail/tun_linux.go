package jail

import (
	"encoding/binary"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

const (
	// TunPath is the device through which the command's packets reach the server.
	TunPath = "/dev/net/tun"
	// TunMTU is nearly the largest that IP allows, since each packet costs a system call.
	TunMTU = 65520
)

// The command's own addresses. With one from the unique local range, resolvers put a host's IPv4 addresses first.
var (
	tunAddress  = netip.MustParseAddr("10.0.2.100")
	tunAddress6 = netip.MustParseAddr("fd73:6278:6673::100")
)

// openTun makes the interface that is the default route of the calling thread's network.
func openTun() (int, error) {
	tun, err := unix.Open(TunPath, unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return 0, err
	}
	if err := configureTun(tun); err != nil {
		closeAll(tun)
		return 0, err
	}
	return tun, nil
}

func configureTun(tun int) error {
	request, err := unix.NewIfreq("tun0")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	if err := unix.IoctlIfreq(tun, unix.TUNSETIFF, request); err != nil {
		return err
	}
	// A persistent interface goes with its namespace, in the background. Otherwise the last close waits for its removal.
	if err := unix.IoctlSetInt(tun, unix.TUNSETPERSIST, 1); err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer closeAll(socket)
	if err := unix.IoctlIfreq(socket, unix.SIOCGIFINDEX, request); err != nil {
		return err
	}
	index := request.Uint32()
	up := unix.IfInfomsg{Index: int32(index), Flags: unix.IFF_UP, Change: unix.IFF_UP}
	if err := askNetlink(socket, unix.RTM_SETLINK, up, unix.IFLA_MTU, binary.NativeEndian.AppendUint32(nil, TunMTU)); err != nil {
		return err
	}
	_ = addDefaultRoute(socket, index, unix.AF_INET6, tunAddress6) // the kernel may have IPv6 turned off
	return addDefaultRoute(socket, index, unix.AF_INET, tunAddress)
}

func addDefaultRoute(socket int, index uint32, family uint8, own netip.Addr) error {
	address := unix.IfAddrmsg{Family: family, Prefixlen: uint8(own.BitLen()), Flags: unix.IFA_F_NODAD, Index: index}
	if err := askNetlink(socket, unix.RTM_NEWADDR, address, unix.IFA_LOCAL, own.AsSlice()); err != nil {
		return err
	}
	route := unix.RtMsg{Family: family, Table: unix.RT_TABLE_MAIN, Protocol: unix.RTPROT_BOOT, Scope: unix.RT_SCOPE_LINK, Type: unix.RTN_UNICAST}
	return askNetlink(socket, unix.RTM_NEWROUTE, route, unix.RTA_OIF, binary.NativeEndian.AppendUint32(nil, index))
}

// askNetlink sends a request with one attribute, whose length is a multiple of four, and returns the kernel's answer.
func askNetlink(socket int, kind uint16, body any, attribute uint16, value []byte) error {
	length := unix.SizeofNlMsghdr + binary.Size(body) + unix.SizeofRtAttr + len(value)
	header := unix.NlMsghdr{Len: uint32(length), Type: kind, Flags: unix.NLM_F_REQUEST | unix.NLM_F_ACK | unix.NLM_F_CREATE}
	var message []byte
	for _, part := range []any{header, body, unix.RtAttr{Len: uint16(unix.SizeofRtAttr + len(value)), Type: attribute}, value} {
		message, _ = binary.Append(message, binary.NativeEndian, part) // each part has a fixed size
	}
	if _, err := unix.Write(socket, message); err != nil {
		return os.NewSyscallError("write", err)
	}
	reply := make([]byte, 1024)
	if _, err := unix.Read(socket, reply); err != nil {
		return os.NewSyscallError("read", err)
	}
	if code := int32(binary.NativeEndian.Uint32(reply[unix.SizeofNlMsghdr:])); code != 0 {
		return unix.Errno(-code)
	}
	return nil
}

// CheckTun says why the command could have no interface besides its loopback, or returns nil.
func CheckTun() error {
	tun, err := unix.Open(TunPath, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err == nil {
		closeAll(tun)
	}
	return pathError("open", TunPath, err)
}
