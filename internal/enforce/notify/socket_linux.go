package notify

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// writeSocketPair serves Node, whose children's pipes are socket pairs. Any other socket leads to
// a service, which could take the line for a request and the server's credentials for the sender's.
func writeSocketPair(fd int, msg []byte) error {
	if !nameless(fd, unix.SYS_GETSOCKNAME) || !nameless(fd, unix.SYS_GETPEERNAME) {
		return nil
	}
	return unix.Send(fd, msg, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
}

// nameless needs the address's length. unix.Getsockname drops it, and with it the difference
// between no name and an abstract name that starts with a zero byte.
func nameless(fd int, call uintptr) bool {
	var address unix.RawSockaddrAny
	size := uint32(unix.SizeofSockaddrAny)
	_, _, errno := unix.Syscall(call, uintptr(fd), uintptr(unsafe.Pointer(&address)), uintptr(unsafe.Pointer(&size)))
	return errno == 0 && address.Addr.Family == unix.AF_UNIX && uintptr(size) == unsafe.Sizeof(address.Addr.Family)
}
