package notify

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// writeSocketPair writes to a socket pair, which Node uses as a child's pipe. It skips any other socket, because that
// leads to a service, which could take the line for a request made with the server's credentials.
func writeSocketPair(fd int, msg []byte) error {
	if !hasNoAddress(fd, unix.SYS_GETSOCKNAME) || !hasNoAddress(fd, unix.SYS_GETPEERNAME) {
		return nil
	}
	return unix.Send(fd, msg, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
}

// hasNoAddress reports whether call, getsockname or getpeername, returns an unnamed Unix socket address.
// It makes the raw system call to get the address's length. unix.Getsockname drops that, and so
// cannot tell no name from an abstract name that starts with a zero byte.
func hasNoAddress(fd int, call uintptr) bool {
	var address unix.RawSockaddrAny
	size := uint32(unix.SizeofSockaddrAny)
	_, _, errno := unix.Syscall(call, uintptr(fd), uintptr(unsafe.Pointer(&address)), uintptr(unsafe.Pointer(&size)))
	return errno == 0 && address.Addr.Family == unix.AF_UNIX && uintptr(size) == unsafe.Sizeof(address.Addr.Family)
}
