package testbed

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// commandTime is how long a command may take before it counts as hung.
const commandTime = 4 * time.Minute

// Sandbox is a backing directory with its user, home directory and policy.
type Sandbox struct {
	User
	Root, Home string
	// Flags are given to run and mount, and RunFlags to run alone.
	Flags, RunFlags []string
	// Env is the whole environment of every command.
	Env []string
	// Mounted is set by Mount. Until then, Sh goes through run.
	Mounted *Mounted
	t       testing.TB
}

// NewSandbox makes a root that holds files. An empty policy is no --policy at all.
func (u User) NewSandbox(t testing.TB, policy string, files Files) *Sandbox {
	t.Helper()
	dir := u.TempDir(t)
	s := &Sandbox{User: u, t: t, Root: filepath.Join(dir, "root"), Home: filepath.Join(dir, "home")}
	Files{"root/": "", "home/": "", "mnt/": "", "policy.yaml": policy}.WriteIn(t, dir)
	files.WriteIn(t, s.Root)
	u.Own(t, dir)
	if policy != "" {
		s.Flags = []string{"--policy", s.PolicyFile()}
	}
	s.Env = []string{
		"HOME=" + s.Home, "LC_ALL=C.UTF-8", "PATH=" + filepath.Dir(Program(t)) + ":" + searchablePath(),
		"GORACE=halt_on_error=1 atexit_sleep_ms=0", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
	return s
}

// searchablePath leaves out the programs in root's home, which the ordinary user could not run.
func searchablePath() string {
	var dirs []string
	home, _ := os.UserHomeDir()
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if os.Geteuid() != 0 || !strings.HasPrefix(dir, home+"/") {
			dirs = append(dirs, dir)
		}
	}
	return strings.Join(dirs, ":")
}

// Example is the text of the example policy.
func Example(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile(Checkout("configs", "policy.yaml"))
	Must(t, err)
	return string(text)
}

// Sample is the content of the sample sandbox.
func Sample(t testing.TB) Files {
	t.Helper()
	files, sample := Files{}, Checkout("testdata", "sandbox")
	for name := range TakeSnapshot(t, sample) {
		if content, err := os.ReadFile(filepath.Join(sample, name)); err == nil {
			files[name] = string(content)
		}
	}
	return files
}

// ForEachWay runs test through run and through mount, as root and as an ordinary
// user. open makes the sandbox, with any further flags.
func ForEachWay(t *testing.T, test func(t *testing.T, open func(policy string, files Files, flags ...string) *Sandbox)) {
	for _, way := range []string{"run", "mount"} {
		t.Run(way, func(t *testing.T) {
			ForEachUser(t, func(t *testing.T, u User) {
				test(t, func(policy string, files Files, flags ...string) *Sandbox {
					s := u.NewSandbox(t, policy, files)
					if s.Flags = append(s.Flags, flags...); way == "mount" {
						s.Mount()
					}
					return s
				})
			})
		})
	}
}

// PolicyFile is where the policy is kept, outside the root.
func (s *Sandbox) PolicyFile() string { return filepath.Join(filepath.Dir(s.Root), "policy.yaml") }

// Result is how a command ended.
type Result struct {
	Status         int
	Stdout, Stderr string
}

// Command prepares a program for the sandbox's user, on the host. It is killed if it hangs.
func (s *Sandbox) Command(name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), commandTime)
	s.t.Cleanup(cancel)
	if name == "sandboxfs" {
		name = Program(s.t)
	}
	cmd := s.Runs(exec.CommandContext(ctx, name, args...))
	cmd.Dir, cmd.Env, cmd.WaitDelay = s.Root, s.Env, 5*time.Second
	cmd.SysProcAttr.Setsid = true // away from the terminal of whoever runs the tests
	return cmd
}

// Finish runs a prepared command.
func (s *Sandbox) Finish(cmd *exec.Cmd) Result {
	s.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		s.t.Fatalf("%v: %v\n%s", cmd, err, &stderr)
	}
	return Result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// Do runs sandboxfs on the host, in the root.
func (s *Sandbox) Do(args ...string) Result {
	s.t.Helper()
	return s.Finish(s.Command("sandboxfs", args...))
}

// Inside prepares a shell script for the inside of the sandbox.
func (s *Sandbox) Inside(script string) *exec.Cmd {
	if s.Mounted != nil {
		return s.commandWithoutAmbientCaps("/bin/sh", "-c", `cd "$0" || exit 99; `+script, s.Mounted.Dir)
	}
	return s.Command("sandboxfs", slices.Concat([]string{"run", "--quiet"}, s.Flags, s.RunFlags, []string{"--", "sh", "-c", script})...)
}

// commandWithoutAmbientCaps is like Command, but drops the CAP_SYS_ADMIN that Isolate gives to tests started by
// an ordinary user. A real user's commands have no capabilities, and bubblewrap refuses to start with any.
func (s *Sandbox) commandWithoutAmbientCaps(name string, args ...string) *exec.Cmd {
	if os.Geteuid() == 0 {
		return s.Command(name, args...)
	}
	NeedPrograms(s.t, "setpriv")
	return s.Command("setpriv", slices.Concat([]string{"--inh-caps=-all", "--ambient-caps=-all", name}, args)...)
}

// Sh runs a shell script inside the sandbox.
func (s *Sandbox) Sh(script string) Result {
	s.t.Helper()
	return s.Finish(s.Inside(script))
}

// Host runs a shell script on the backing directory, which must succeed, and gives its output.
func (s *Sandbox) Host(script string) string {
	s.t.Helper()
	r := s.Finish(s.Command("sh", "-ec", script))
	if r.Status != 0 {
		s.t.Fatalf("on the host, %s: %+v", script, r)
	}
	return r.Stdout
}

// Works runs a script inside, which must succeed with no refusal, and gives its output.
func (s *Sandbox) Works(script string) string {
	s.t.Helper()
	r := s.Sh("set -e; " + script)
	if r.Status != 0 || strings.Contains(r.Stderr, "sandboxfs: ") {
		s.t.Fatalf("%s: status %d\n%s%s", script, r.Status, r.Stdout, r.Stderr)
	}
	return r.Stdout
}

// Refuses runs a script inside, which must fail, be told reason, and touch nothing.
func (s *Sandbox) Refuses(script, reason string) Result {
	s.t.Helper()
	before := TakeSnapshot(s.t, s.Root)
	r := s.Sh(script)
	if r.Status == 0 || !strings.Contains(r.Stderr, "sandboxfs: policy denied ") || !strings.Contains(r.Stderr, reason) {
		s.t.Errorf("%s: want a refusal that says %q, got status %d\n%s%s", script, reason, r.Status, r.Stdout, r.Stderr)
	}
	if diff := before.Diff(TakeSnapshot(s.t, s.Root)); diff != "" {
		s.t.Errorf("%s changed the backing directory:\n%s", script, diff)
	}
	return r
}

// Holds checks a backing file's content.
func (s *Sandbox) Holds(name, want string) {
	s.t.Helper()
	if got, err := os.ReadFile(filepath.Join(s.Root, name)); err != nil || string(got) != want {
		s.t.Errorf("the backing %s holds %.200q (%v), want %.200q", name, got, err, want)
	}
}

// Lacks checks that the backing directory has no such name.
func (s *Sandbox) Lacks(name string) {
	s.t.Helper()
	if _, err := os.Lstat(filepath.Join(s.Root, name)); !errors.Is(err, syscall.ENOENT) {
		s.t.Errorf("the backing %s should not exist: %v", name, err)
	}
}

// Log gives the newest session's records.
func (s *Sandbox) Log() (records []map[string]any) {
	s.t.Helper()
	r := s.Do("log", "--json")
	if r.Status != 0 || r.Stderr != "" {
		s.t.Fatalf("log: %+v", r)
	}
	for line := range strings.Lines(r.Stdout) {
		var record map[string]any
		Must(s.t, json.Unmarshal([]byte(line), &record))
		records = append(records, record)
	}
	return records
}
