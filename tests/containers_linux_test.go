package tests

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestSlowAContainerIsHeldToThePolicy(t *testing.T) {
	for _, c := range []struct {
		name, user string
		rootsOwner testbed.User
		flags      []string
		owner      string
	}{
		{"root", "0:0", testbed.Ordinary(), nil, "0:0"},
		{"user", "1000:1000", testbed.Ordinary(), nil, "1000:1000"},
		{"root with owner", "0:0", testbed.User{UID: 2000, GID: 2001}, []string{"--owner=1000:1000"}, "2000:2001"},
		{"user with owner", "1000:1000", testbed.User{UID: 2000, GID: 2001}, []string{"--owner=1000:1000"}, "2000:2001"},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := newEngine(t)
			s := testbed.Self().NewSandbox(t, archivePolicy, archive)
			c.rootsOwner.Own(t, s.Root)
			s.Flags = append(append(s.Flags, "--allow-other"), c.flags...)
			heldToThePolicy(t, s, e.with(s.Mount().Dir, c.user), c.owner)
			recorded(t, s.Log(), map[string]any{"verdict": "deny", "op": "unlink", "command": "rm"})
		})
	}
}

func TestSlowARunningContainerNeverSeesWhatTheMountCovered(t *testing.T) {
	e := newEngine(t)
	s := testbed.Self().NewSandbox(t, archivePolicy, archive)
	id := detached(t, s, s.Root, "--allow-other")
	sh := e.start("agent", slices.Concat([]string{"-v", s.Root + ":/work"}, e.busybox(), []string{"sleep", "infinity"})...)

	// The container's bind mount keeps the session alive after the host's unmount.
	equal(t, "unmount", outside(s, "unmount", s.Root), testbed.Result{})
	contains(t, sh("cat /work/id_rsa").Stderr, "policy denied read")

	var session struct{ PID int }
	must(t, json.Unmarshal([]byte(s.Do("status", "--json", "--session", id).Stdout), &session))
	must(t, syscall.Kill(session.PID, syscall.SIGTERM))
	equal(t, "cut off", testbed.Eventually(func() bool { return strings.Contains(sh("cat /work/id_rsa").Stderr, "not connected") }), true)
}

func fuseConf(t *testing.T, text string) {
	t.Helper()
	const conf = "/etc/fuse.conf"
	testbed.NeedRoot(t)
	testbed.NeedPrograms(t, "fusermount3")
	if _, err := os.Stat(conf); err != nil {
		testbed.Missing(t, conf)
	}
	dir := t.TempDir()
	files{"fuse.conf": text}.WriteIn(t, dir)
	cover(t, conf, filepath.Join(dir, "fuse.conf"))
}

func TestAllowOtherWithoutRootNamesTheSettingThatItNeeds(t *testing.T) {
	fuseConf(t, "#user_allow_other\n")
	s := testbed.Ordinary().NewSandbox(t, "", nil)
	r := s.Do("mount", "--detach", "--allow-other", ".", "../mnt")
	equal(t, "status", r.Status, 2)
	contains(t, r.Stderr, "user_allow_other in /etc/fuse.conf")
	omits(t, s.Host("cat /proc/self/mountinfo"), filepath.Dir(s.Root))
	equal(t, "sessions", s.Host("find ~ -name session.json"), "")
}

func TestSlowAUserWithoutRootServesAContainer(t *testing.T) {
	e := newEngine(t)
	fuseConf(t, "user_allow_other\n")
	s := testbed.Ordinary().NewSandbox(t, archivePolicy, archive)
	s.Flags = append(s.Flags, "--allow-other")
	point := s.Mount().Dir
	heldToThePolicy(t, s, e.with(point, "1000:1000"), "1000:1000")

	// A server that is not root can neither write to root's standard error nor chown a new file to root.
	r := e.with(point, "0:0")("echo x > roots; echo b > originals/b.csv; .sandboxfs/bin/sandboxfs why originals/b.csv")
	contains(t, r.Stdout, "rule 'sandbox/originals/**' denies")
	s.Lacks("originals/b.csv")
	equal(t, "owner on the host", s.Host("stat -c %u:%g roots"), "1000:1000\n")
}

func TestMkdirMakesTheMountpoint(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", files{"f": "x"})
	point := filepath.Join(s.Home, "a", "b")
	contains(t, s.Do("mount", ".", point).Stderr, "does not exist")
	contains(t, s.Do("mount", "--mkdir", ".", s.PolicyFile()+"/a").Stderr, "cannot make the mountpoint")
	detached(t, s, point, "--mkdir")
	equal(t, "content", s.Host("cat ~/a/b/f"), "x")
	equal(t, "unmount", s.Do("unmount", point), testbed.Result{})
}
