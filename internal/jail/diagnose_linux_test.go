package jail

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestAnUnusableDeviceNamesTheFix(t *testing.T) {
	f := newFixture(t, testbed.Ordinary())
	// The closed file must be root's, as the device is. In its user namespace, init may open any file of the user's own.
	f.bind("/proc/version", "/dev/fuse")
	f.wantLine(f.inside("echo", "started"), 125, "chmod 666 /dev/fuse")
	f.mount("tmpfs", "/dev", "tmpfs", 0)
	f.write(os.DevNull, "")
	f.wantLine(f.inside("echo", "started"), 125, "modprobe fuse")
}

// The limit that this sets belongs to a user namespace made for the test, not to the machine.
func TestSwitchedOffNamespacesNameTheFix(t *testing.T) {
	testbed.NeedPrograms(t, "unshare")
	f := newFixture(t, testbed.Ordinary())
	const script = `echo 0 > /proc/sys/user/max_user_namespaces && $0 echo started`
	f.wantLine(f.outside("unshare", "--map-current-user", "--keep-caps", "sh", "-c", script, f.program()), 125, "sysctl user.max_user_namespaces=")
}

func TestRootWithoutCapabilitiesNamesTheFix(t *testing.T) {
	testbed.NeedRoot(t)
	testbed.NeedPrograms(t, "setpriv")
	f := newFixture(t, testbed.Self())
	f.wantLine(f.outside("setpriv", "--bounding-set=-sys_admin", f.program(), "echo", "started"), 125, "--cap-add SYS_ADMIN")
}

func TestARefusalIsTracedToItsSetting(t *testing.T) {
	for want, settings := range map[string]map[string]string{
		"configs/apparmor/sandboxfs":  {"kernel/apparmor_restrict_unprivileged_userns": "1", "kernel/unprivileged_userns_clone": "1"},
		"unprivileged_userns_clone=1": {"kernel/unprivileged_userns_clone": "0"},
		"seccomp=unconfined":          {},
	} {
		if got := namespaceFix(unix.EPERM, 1000, func(name string) string { return settings[name] }); !strings.Contains(got, want) {
			t.Errorf("with %v: %q, want %q in it", settings, got, want)
		}
	}
}
