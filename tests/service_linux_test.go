package tests

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// detached mounts in the background, and unmounts when the test ends.
func detached(t *testing.T, s *testbed.Sandbox, point string, flags ...string) (id string) {
	t.Helper()
	r := s.Do(slices.Concat([]string{"mount", "--detach"}, s.Flags, flags, []string{s.Root, point})...)
	if r.Status != 0 {
		t.Fatalf("mount: %+v", r)
	}
	t.Cleanup(func() { _ = unix.Unmount(point, unix.MNT_DETACH) })
	return strings.TrimSpace(r.Stdout)
}

func outside(s *testbed.Sandbox, args ...string) testbed.Result {
	cmd := s.Command("sandboxfs", args...)
	cmd.Dir = s.Home
	return s.Finish(cmd)
}

func TestADetachedMountOverItsOwnDirectory(t *testing.T) {
	testbed.NeedPrograms(t, "fusermount3")
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "extends: default", files{"id_rsa": "secret", ".git/config": "", "f": "x"})
		id := detached(t, s, s.Root)
		contains(t, s.Host("cat id_rsa 2>&1 || echo new > f"), "policy denied read")
		contains(t, outside(s, "mount", s.Root, s.Root).Stderr, "already mounted")

		for _, policy := range []string{"rules: [{path: .git, hide: true}]", "rules: [{path: elsewhere, hide: true}]"} {
			rewritePolicy(t, s, policy)
			equal(t, "reload", outside(s, "policy", "reload", "--session", id).Status, 0)
		}
		contains(t, s.Host("(echo '[alias]x=y' > .git/config) 2>&1"), "'.git/config' is held")

		equal(t, "unmount", outside(s, "unmount", s.Root), testbed.Result{})
		s.Holds("f", "new\n")
		s.Holds("id_rsa", "secret")
		s.Holds(".git/config", "")
	})
}

func TestADetachedMountReportsWhyItFailed(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "rulez: []", nil)
	r := s.Do("mount", "--detach", "--policy", s.PolicyFile(), ".", "../mnt")
	equal(t, "status", r.Status, 2)
	equal(t, "lines", strings.Count(r.Stderr, "\n"), 1)
	contains(t, r.Stderr, "policy.yaml:1")
}

func TestADeadMountIsClearedAtTheNext(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "", files{"f": "x"})
		dead := s.Mount()
		s.Works("cat f")
		must(t, dead.Server.Process.Kill())
		testbed.Eventually(func() bool { return strings.Contains(s.Do("status").Stdout, "crashed") })
		t.Cleanup(func() { dead.Wait() })
		r := s.Do("mount", "--detach", s.Root, dead.Dir)
		contains(t, r.Stderr, "whose server had died", "serving")
		equal(t, "content", s.Works("cat f"), "x")
		equal(t, "unmount", s.Do("unmount", dead.Dir).Status, 0)
		omits(t, s.Host("cat /proc/self/mountinfo"), dead.Dir)
	})
}

func TestABusyUnmountNamesWhoHoldsTheMount(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "", nil)
		m := s.Mount()
		holder := s.Inside("echo; exec sleep 100")
		said, err := holder.StdoutPipe()
		must(t, err)
		must(t, holder.Start())
		defer holder.Wait()         //nolint:errcheck // killed
		defer holder.Process.Kill() //nolint:errcheck // it may be gone
		_, _ = said.Read(make([]byte, 1))
		r := s.Do("unmount", m.Dir)
		equal(t, "status", r.Status, 2)
		contains(t, r.Stderr, fmt.Sprintf("(pid %d)", holder.Process.Pid))
	})
}

func TestOwnerLetsAnotherUserWorkAndKeepsTheHostsOwner(t *testing.T) {
	testbed.NeedRoot(t)
	s := testbed.Ordinary().NewSandbox(t, "", files{"f": "x", "id_rsa": ""})
	s.User = testbed.Self()
	s.Env = append(s.Env, "XDG_STATE_HOME="+t.TempDir())
	contains(t, s.Do("mount", "--owner", "2000:2000", ".", "../mnt").Stderr, "add --allow-other")
	s.Flags = []string{"--allow-other", "--owner", "2000:2001"}
	s.Mount()
	guest := func(script string) testbed.Result {
		return s.Finish(testbed.User{UID: 2000, GID: 2001}.Runs(s.Inside(script)))
	}
	equal(t, "inside", guest("mkdir d; echo y > d/new; sed -i s/x/z/ f; chmod 600 f; stat -c %u:%g f d/new; .sandboxfs/bin/sandboxfs grep z"),
		testbed.Result{Stdout: "2000:2001\n2000:2001\nf:1\n"})
	equal(t, "on the host", s.Host("stat -c %u:%g f d d/new"), strings.Repeat("1000:1000\n", 3))
	contains(t, guest("cat id_rsa").Stderr, "policy denied read")
}

// foreground starts a mount, and returns once it answers.
func foreground(t *testing.T, server *exec.Cmd) {
	t.Helper()
	stderr, err := server.StderrPipe()
	must(t, err)
	must(t, server.Start())
	line, _ := bufio.NewReader(stderr).ReadString('\n')
	contains(t, line, "serving")
	t.Cleanup(func() {
		must(t, server.Process.Signal(syscall.SIGTERM))
		must(t, server.Wait())
	})
}

func TestAHelperCanMountForAServerWithNoPrivilege(t *testing.T) {
	testbed.NeedRoot(t)
	s := testbed.Ordinary().NewSandbox(t, "", files{"f": "x", "id_rsa": ""})
	contains(t, s.Do("mount", ".", "/dev/fd/1").Stderr, "not an open /dev/fuse")
	point := filepath.Join(filepath.Dir(s.Root), "mnt")
	fd, err := unix.Open("/dev/fuse", unix.O_RDWR|unix.O_CLOEXEC, 0)
	must(t, err)
	device := os.NewFile(uintptr(fd), "fuse")
	must(t, unix.Mount("helper", point, "fuse", unix.MS_NOSUID|unix.MS_NODEV, fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other", fd)))
	t.Cleanup(func() { _ = unix.Unmount(point, unix.MNT_DETACH) })
	server := s.Command("sandboxfs", "mount", ".", "/dev/fd/3")
	server.ExtraFiles = []*os.File{device}
	foreground(t, server)
	must(t, device.Close())
	contains(t, s.Host("cd ../mnt; cat f id_rsa 2>&1 || true"), "x", "policy denied read")
	// The helper left out default_permissions, and the mode bits must hold all the same.
	equal(t, "a stranger's chmod", s.Finish(testbed.User{UID: 2000, GID: 2000}.Runs(s.Command("chmod", "777", "../mnt/f"))).Status, 1)
}

func TestAServiceLogsToOutputAndServesMetrics(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", files{"id_rsa": ""})
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address := free.Addr().String()
	contains(t, s.Do("mount", "--listen", address, ".", "../mnt").Stderr, "give --listen a free address")
	must(t, free.Close())
	systemd, err := net.ListenPacket("unixgram", fmt.Sprint("@sandboxfs-test-", os.Getpid()))
	must(t, err)
	defer systemd.Close()

	server := s.Command("sandboxfs", "mount", "--log", "-", "--label", "team=a\nb", "--listen", address, ".", "../mnt")
	server.Env = append(server.Env, "NOTIFY_SOCKET="+systemd.LocalAddr().String())
	records, err := server.StdoutPipe()
	must(t, err)
	foreground(t, server)
	message := make([]byte, 100)
	must(t, systemd.SetDeadline(time.Now().Add(time.Minute)))
	n, _, err := systemd.ReadFrom(message)
	must(t, err)
	contains(t, string(message[:n]), "READY=1")

	s.Host("cd ../mnt; cat id_rsa id_rsa id_rsa || mkdir d")
	line, _ := bufio.NewReader(records).ReadString('\n')
	contains(t, line, `"verdict":"deny"`, `"labels":{"team":"a\u000ab"}`)
	get := func(path string) string {
		response, err := http.Get("http://" + address + path)
		must(t, err)
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return response.Status + "\n" + string(body)
	}
	contains(t, get("/readyz"), "200 OK")
	contains(t, get("/metrics"), `sandboxfs_decisions_total{guard="forbidden-path",op="open",verdict="deny"} 3`, `{guard="",op="mkdir",verdict="allow"} 1`)
	contains(t, s.Do("log").Stderr, "wrote its log to standard output")

	// Once the log's reader has gone, a change cannot be recorded, so the server must refuse it.
	must(t, records.Close())
	contains(t, s.Host("touch ../mnt/unrecorded 2>&1 || true"), "cannot be recorded")
	s.Lacks("unrecorded")
}

func TestARotatedLogIsReadAndFollowedWhole(t *testing.T) {
	s, _ := mounted(t, "", nil, "--log-max-size", "4KiB")
	followed := make(chan testbed.Result)
	go func() { followed <- s.Do("log", "--follow", "--json") }()
	s.Works("for n in $(seq 200); do : > f$n; [ $((n % 50)) != 0 ] || sleep 0.1; done")
	s.Unmount()
	records := s.Log()
	equal(t, "records", len(records), 200)
	for i, record := range records {
		equal(t, "seq", record["seq"], any(float64(i+1)))
	}
	equal(t, "followed", (<-followed).Stdout, s.Do("log", "--json").Stdout)
	equal(t, "files over the size", s.Host("find ~ -name 'log.jsonl*' -size +5k"), "")
}

func TestSessionsThatShareALogRotateItTogether(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", files{"../mnt2/": ""})
	for _, point := range []string{"../mnt", "../mnt2"} {
		detached(t, s, filepath.Join(s.Root, point), "--log", s.Home+"/log", "--log-max-size", "4k", "--log-keep", "2")
	}
	s.Host("for n in $(seq 100); do : > ../mnt/a$n; : > ../mnt2/b$n; done")
	equal(t, "files", s.Host("cd; ls log* | wc -l"), "3\n")
	contains(t, s.Host("cd; cat log*"), `"a100"`, `"b100"`, `"a90"`, `"b90"`)
	contains(t, s.Do("mount", "--log", "log", "--log-max-size", "1M", ".", "../home").Stderr, "sandboxfs: the mount would cover the state directory")
}
