package tests

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/jail/doctor"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// findingsOf parses the output of doctor --json, and checks that every problem comes with a fix.
func findingsOf(t *testing.T, r testbed.Result, status int) map[string]doctor.Finding {
	t.Helper()
	if r.Status != status || r.Stderr != "" {
		t.Fatalf("want status %d, got %+v", status, r)
	}
	findings := map[string]doctor.Finding{}
	for line := range strings.Lines(r.Stdout) {
		var f doctor.Finding
		must(t, json.Unmarshal([]byte(line), &f))
		equal(t, f.Check+" has a fix", f.Fix != "", f.Status != doctor.OK)
		findings[f.Check] = f
	}
	return findings
}

// doctorAfter runs script and then doctor, as the sandbox's user, in new namespaces that the script may alter.
func doctorAfter(t *testing.T, s *testbed.Sandbox, script string) testbed.Result {
	t.Helper()
	testbed.NeedPrograms(t, "unshare")
	args := []string{"--mount", "sh", "-ec", script + "; exec sandboxfs doctor --json"}
	if s.UID != 0 {
		args = append([]string{"--map-current-user", "--keep-caps"}, args...)
	}
	return s.Finish(s.Command("unshare", args...))
}

func TestDoctorPassesAGoodMachineAndLeavesNothing(t *testing.T) {
	testbed.NeedPrograms(t, "fusermount3")
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "", nil)
		s.Env = append(s.Env, "TMPDIR="+s.Home)
		findings := findingsOf(t, s.Do("doctor", "--json"), 0)
		for _, check := range []string{"kernel", "fuse", "namespaces", "state", "fusermount3"} {
			equal(t, check, findings[check].Status, doctor.OK)
		}
		if u.UID != 0 {
			equal(t, "passthrough", findings["passthrough"].Status, doctor.OK)
		}
		equal(t, "left behind", s.Host(`ls -A . "$HOME" | grep -v -e :$ -e ^$ || true`), "")
	})
}

func TestDoctorNamesTheFixForAMissingDevice(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "", files{"dev/null": ""})
		findings := findingsOf(t, doctorAfter(t, s, "mount --bind /dev/null dev/null; mount --rbind dev /dev"), 1)
		equal(t, "fuse", findings["fuse"].Status, doctor.Missing)
		contains(t, string(findings["fuse"].Fix), "modprobe fuse")
		contains(t, string(findings["namespaces"].Detail), "can be made")
		if u.UID == 0 {
			equal(t, "passthrough", findings["passthrough"].Status, doctor.Limited)
		}
	})
}

// The limits that this sets belong to a user namespace made for the test, not to the machine.
func TestDoctorNamesTheFixForExhaustedLimits(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", nil)
	findings := findingsOf(t, doctorAfter(t, s, "cd /proc/sys/user; echo 0 > max_user_namespaces; echo 0 > max_inotify_watches"), 1)
	equal(t, "fuse", findings["fuse"].Status, doctor.OK)
	contains(t, string(findings["namespaces"].Fix), "sysctl user.max_user_namespaces=")
	contains(t, string(findings["inotify"].Fix), "max_user_watches")
}

func TestDoctorDoesNotFailForWhatOnlyMountNeeds(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", nil)
	s.Env = append(s.Env, "PATH="+s.Home)
	contains(t, string(findingsOf(t, s.Do("doctor", "--json"), 0)["fusermount3"].Fix), "install the fuse3 package")
}

func TestDoctorFindsAStaleMount(t *testing.T) {
	s, m := mounted(t, "", nil)
	stale := func() string { return string(findingsOf(t, s.Do("doctor", "--json"), 0)["mounts"].Detail) }
	omits(t, stale(), m.Dir)
	must(t, m.Server.Process.Kill())
	defer m.Wait()
	contains(t, stale(), "no server answers at", m.Dir)
}

func TestDoctorKeepsAHostileNameAsText(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", nil)
	dir := filepath.Join(s.Home, "bad\n\x1b[2Jname")
	must(t, os.Mkdir(dir, 0o700))
	s.Env = append(s.Env, "XDG_STATE_HOME="+dir)
	output := s.Do("doctor").Stdout
	contains(t, output, `bad\n\x1b[2Jname`)
	omits(t, output, "\x1b")
}
