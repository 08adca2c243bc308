package control

import (
	"errors"
	"fmt"
	"net"
	"os/user"

	"golang.org/x/sys/unix"
)

// peerOf describes the user and the process at the other end of conn.
func peerOf(conn *net.UnixConn) (string, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return "", err
	}
	var peer *unix.Ucred
	var sockoptErr error
	err = raw.Control(func(fd uintptr) { peer, sockoptErr = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	err = errors.Join(err, sockoptErr)
	if err != nil {
		return "", fmt.Errorf("cannot tell who is giving the order: %w", err)
	}
	name := "a user"
	if known, err := user.LookupId(fmt.Sprint(peer.Uid)); err == nil {
		name = known.Username
	}
	return fmt.Sprintf("%s (uid %d, pid %d)", name, peer.Uid, peer.Pid), nil
}
