package jail

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// driverVar holds a driver as JSON, and makes the test binary that driver.
const driverVar = "JAIL_TEST_DRIVER"

// probeVar names a probe, and makes the test binary that probe.
const probeVar = "JAIL_TEST_PROBE"

func TestMain(m *testing.M) {
	InitMain()
	if name := os.Getenv(probeVar); name != "" {
		fmt.Println(probes()[name]())
		unix.Exit(0)
	}
	if settings := os.Getenv(driverVar); settings != "" {
		status, err := drive(settings)
		if err != nil {
			fmt.Fprintln(os.Stderr, "driver:", err)
			status = 125
		}
		unix.Exit(status)
	}
	testbed.Main(m)
}

// driver stands in for the run command. It serves another folder than the root, so that a test can
// tell the mount from the backing directory.
type driver struct {
	Root, Dir, Served string
	Hide              []string
	// Grants come on top of the system's folders and the fixture's host.
	Grants     []Grant
	CloseEarly bool
}

func (d driver) grants() []Grant {
	grants := d.Grants
	for _, path := range []string{"/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/sys", host} {
		if target, err := os.Readlink(path); err == nil {
			grants = append(grants, Grant{Path: path, Access: Symlink, Content: target})
		} else if _, err := os.Stat(path); err == nil {
			grants = append(grants, Grant{Path: path, Access: Readable})
		}
	}
	return grants
}

func drive(settings string) (int, error) {
	var d driver
	if err := json.Unmarshal([]byte(settings), &d); err != nil {
		return 0, err
	}
	if err := os.Unsetenv(driverVar); err != nil {
		return 0, err
	}
	unix.Umask(0)
	j, err := Start(Config{Root: d.Root, Dir: d.Dir, Argv: os.Args[1:], Env: os.Environ(), Umask: 0o027, Hide: d.Hide, Grants: d.grants()})
	if err != nil {
		return 0, err
	}
	defer j.Close()
	if d.CloseEarly {
		return 0, nil
	}
	server, err := d.serve(j.Devices()[0])
	if err != nil {
		return 0, err
	}
	// The server returns only if the superblock ends with the jail.
	defer server.Wait()
	return j.Run()
}

func (d driver) serve(device int) (*fuse.Server, error) {
	root, err := fs.NewLoopbackRoot(d.Served)
	if err != nil {
		return nil, err
	}
	server, err := fuse.NewServer(greeter{fs.NewNodeFS(root, &fs.Options{})}, fmt.Sprint("/dev/fd/", device), &fuse.MountOptions{})
	if err != nil {
		return nil, err
	}
	go server.Serve()
	return server, nil
}

// greeter answers a lookup of "greet" on the caller's own standard error.
type greeter struct{ fuse.RawFileSystem }

func (g greeter) Lookup(cancel <-chan struct{}, header *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	if name != "greet" {
		return g.RawFileSystem.Lookup(cancel, header, name, out)
	}
	process, err := unix.PidfdOpen(int(header.Pid), 0)
	if err != nil {
		return fuse.ToStatus(err)
	}
	defer closeAll(process)
	stderr, err := unix.PidfdGetfd(process, 2, 0)
	if err != nil {
		return fuse.ToStatus(err)
	}
	defer closeAll(stderr)
	_, _ = unix.Write(stderr, []byte("hello from the server\n"))
	return fuse.ENOENT
}
