package testbed

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// Addresses at which a server can listen in an isolated network. Only OwnAddress is listed as the machine's own.
const (
	PublicAddress   = "93.184.216.34"
	OwnAddress      = "93.184.216.1"
	PrivateAddress  = "10.9.0.7"
	MetadataAddress = "169.254.169.254"
)

const networkVar = "SANDBOXFS_TEST_NETWORK"

// InIsolatedNetwork runs a top-level test again in network and mount namespaces of its own, which have no route out.
// It returns true only there.
func InIsolatedNetwork(t *testing.T) bool {
	t.Helper()
	NeedRoot(t)
	if isInside, err := EnterIsolatedNetwork(); isInside {
		Must(t, err)
		return true
	}
	Program(t) // building it may need the real network
	output, err := IsolatedCommand("-test.run=^"+t.Name()+"$", "-test.v").CombinedOutput()
	switch {
	case err != nil:
		t.Errorf("%v\n%s", err, output)
	case strings.Contains(string(output), "--- SKIP"):
		t.Skipf("%s", output)
	case !strings.Contains(string(output), "--- PASS: "+t.Name()):
		t.Errorf("the test did not run:\n%s", output)
	}
	return false
}

// IsolatedCommand prepares another run of this program in such namespaces. There it must call EnterIsolatedNetwork.
func IsolatedCommand(args ...string) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe", args...)
	cmd.Args[0] = os.Args[0]
	cmd.Env = append(os.Environ(), networkVar+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS}
	return cmd
}

// EnterIsolatedNetwork reports whether IsolatedCommand started this program, and if so gives the network its addresses.
func EnterIsolatedNetwork() (bool, error) {
	if os.Getenv(networkVar) == "" {
		return false, nil
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return true, err
	}
	defer unix.Close(socket) //nolint:errcheck // nothing was written
	up, _ := unix.NewIfreq("lo")
	up.SetUint16(unix.IFF_UP)
	err = unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, up)
	// On the loopback, the whole class of an address is local.
	for i, address := range []string{OwnAddress, "10.9.0.1", "169.254.0.1"} {
		alias, _ := unix.NewIfreq(fmt.Sprint("lo:", i))
		err = errors.Join(err, alias.SetInet4Addr(netip.MustParseAddr(address).AsSlice()), unix.IoctlIfreq(socket, unix.SIOCSIFADDR, alias))
	}
	return true, err
}
