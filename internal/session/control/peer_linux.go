package control

import (
	"errors"
	"fmt"
	"net"
	"os/user"

	"golang.org/x/sys/unix"
)

func peerOf(conn *net.UnixConn) (string, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return "", err
	}
	var peer *unix.Ucred
	var refused error
	err = raw.Control(func(fd uintptr) { peer, refused = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err = errors.Join(err, refused); err != nil {
		return "", fmt.Errorf("cannot tell who is giving the order: %w", err)
	}
	name := "a user"
	if known, err := user.LookupId(fmt.Sprint(peer.Uid)); err == nil {
		name = known.Username
	}
	return fmt.Sprintf("%s (uid %d, pid %d)", name, peer.Uid, peer.Pid), nil
}
