package jail

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// patience only bounds a hang.
const patience = 20 * time.Second

// host is where fixtures live. The temporary folder would not do: the jail hides all of it.
const host = "/srv"

// fixture is a small host. The root holds "backing", and the mount shows "served" in its place.
type fixture struct {
	*testing.T
	driver
	user testbed.User
	env  []string
}

func forEachUser(t *testing.T, test func(*fixture)) {
	testbed.ForEachUser(t, func(t *testing.T, user testbed.User) { test(newFixture(t, user)) })
}

func newFixture(t *testing.T, user testbed.User) *fixture {
	f := &fixture{T: t, user: user, env: []string{"PATH=/usr/bin:/bin", "HOME=" + host + "/home", "LC_ALL=C"}}
	if _, err := os.Stat(host); err != nil {
		testbed.Missing(t, "the folder "+host)
	}
	f.mount("tmpfs", host, "tmpfs", 0)
	f.Served = host + "/served"
	f.write(f.Served+"/served", "through the mount\n")
	f.setRoot(host + "/projects/root")
	return f
}

func (f *fixture) setRoot(root string) {
	f.Root, f.Dir = root, root
	f.write(root+"/backing", "secret\n")
}

func (f *fixture) must(err error) {
	f.Helper()
	testbed.Must(f, err)
}

func (f *fixture) mkdir(dir string) {
	if _, err := os.Stat(dir); err != nil {
		f.mkdir(filepath.Dir(dir))
		f.must(os.Mkdir(dir, 0o755))
		f.user.Own(f, dir)
	}
}

func (f *fixture) write(path, content string) {
	f.mkdir(filepath.Dir(path))
	f.must(os.WriteFile(path, []byte(content), 0o755))
	f.user.Own(f, path)
}

func (f *fixture) wantFile(path, want string) {
	f.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		f.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

// mount acts in the test bed's own namespace.
func (f *fixture) mount(source, target, fstype string, flags uintptr) {
	f.mkdir(target)
	f.must(unix.Mount(source, target, fstype, flags, ""))
	f.Cleanup(func() { f.must(unix.Unmount(target, unix.MNT_DETACH)) })
}

func (f *fixture) bind(source, target string) { f.mount(source, target, "", unix.MS_BIND|unix.MS_REC) }

// program returns a path to the test binary that works for any user, inside and outside.
func (f *fixture) program() string {
	const path = host + "/program"
	if _, err := os.Stat(path); err != nil {
		self, err := os.Executable()
		f.must(err)
		f.write(path, "")
		f.bind(self, path)
	}
	return path
}

// outside prepares a program on the host, in a session of its own, where f.program() is the driver.
func (f *fixture) outside(argv ...string) *exec.Cmd {
	settings, err := json.Marshal(f.driver)
	f.must(err)
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	f.Cleanup(cancel)
	cmd := f.user.Runs(exec.CommandContext(ctx, argv[0], argv[1:]...))
	cmd.Env = append([]string{driverVar + "=" + string(settings)}, f.env...)
	cmd.Dir, cmd.WaitDelay, cmd.SysProcAttr.Setsid = f.Root, time.Second, true
	return cmd
}

func (f *fixture) inside(argv ...string) *exec.Cmd {
	return f.outside(append([]string{f.program()}, argv...)...)
}

func (f *fixture) shell(script string) *exec.Cmd { return f.inside("sh", "-c", script) }

func (f *fixture) status(err error) int {
	f.Helper()
	if exit := new(exec.ExitError); errors.As(err, &exit) {
		return exit.ExitCode()
	}
	f.must(err)
	return 0
}

// want checks that cmd succeeds and prints exactly this.
func (f *fixture) want(cmd *exec.Cmd, want string) {
	f.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	if got, err := cmd.Output(); err != nil || string(got) != want {
		f.Errorf("%q: %v\n got: %q\nwant: %q\n%s", cmd.Args, err, got, want, &stderr)
	}
}

// wantLine checks that cmd ends with status, having printed one line with this in it.
func (f *fixture) wantLine(cmd *exec.Cmd, status int, part string) {
	f.Helper()
	out, err := cmd.CombinedOutput()
	if f.status(err) != status || !strings.Contains(string(out), part) || strings.Count(string(out), "\n") != 1 {
		f.Errorf("%q: %v, %q; want status %d and one line with %q", cmd.Args, err, out, status, part)
	}
}

// wantRefused checks that each of these shell commands fails inside.
func (f *fixture) wantRefused(commands ...string) {
	f.Helper()
	const script = `for c; do sh -c "$c" >/dev/null; case $? in 0|127) echo "$c";; esac; done`
	f.want(f.inside(append([]string{"sh", "-c", script, "sh"}, commands...)...), "")
}

// start returns once cmd has printed a line. The rest of its output ends when all of it has died.
func (f *fixture) start(cmd *exec.Cmd) *bufio.Reader {
	f.Helper()
	r, w, err := os.Pipe()
	f.must(err)
	defer release(w)
	f.Cleanup(func() { release(r) })
	f.must(r.SetDeadline(time.Now().Add(patience)))
	cmd.Stdout, cmd.Stderr = w, os.Stderr
	f.must(cmd.Start())
	out := bufio.NewReader(r)
	_, err = out.ReadString('\n')
	f.must(err)
	return out
}
