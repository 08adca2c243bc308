package jail

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// enterNetwork puts the calling thread in the command's network.
func enterNetwork(c Config) error {
	if !c.NoNetwork && !c.Proxy.IsValid() {
		return nil
	}
	if err := leaveNetwork(); err != nil {
		return err
	}
	if !c.Proxy.IsValid() {
		return nil
	}
	if err := sendProxyListener(c.Proxy); err != nil {
		return fmt.Errorf("cannot listen for the proxy in the sandbox: %w", err)
	}
	return nil
}

// leaveNetwork gives the calling thread a network with only a loopback. Init itself stays in the
// host's, where it finds the sockets to cover.
func leaveNetwork() error {
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return fmt.Errorf("cannot make a network namespace (%w): check 'sysctl user.max_net_namespaces'", err)
	}
	if err := bringLoopbackUp(); err != nil {
		return fmt.Errorf("cannot bring the sandbox's loopback up (%w): in a container, add '--cap-add NET_ADMIN'", err)
	}
	return nil
}

func bringLoopbackUp() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer closeAll(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
