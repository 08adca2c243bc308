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

const (
	// commandTimeout is how long a command may take before it counts as hung.
	commandTimeout = 4 * time.Minute
	// outputTimeout is how long a command's children may keep its output open after it has exited.
	outputTimeout = 30 * time.Second
)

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

// NewSandbox makes a root that holds files. If policy is empty, the commands get no --policy flag.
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

// searchablePath returns $PATH without the directories in root's home, which an ordinary user cannot search.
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

// Example returns the text of the example policy.
func Example(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile(Checkout("configs", "policy.yaml"))
	Must(t, err)
	return string(text)
}

// Sample returns the files in testdata/sandbox.
func Sample(t testing.TB) Files {
	t.Helper()
	files := Files{}
	sample := Checkout("testdata", "sandbox")
	for name := range TakeSnapshot(t, sample) {
		if content, err := os.ReadFile(filepath.Join(sample, name)); err == nil {
			files[name] = string(content)
		}
	}
	return files
}

// ForEachWay runs test four times: under sandboxfs run and under sandboxfs mount, as root and as an ordinary user.
// The test calls open to make a sandbox of the current kind.
func ForEachWay(t *testing.T, test func(t *testing.T, open func(policy string, files Files, flags ...string) *Sandbox)) {
	for _, way := range []string{"run", "mount"} {
		t.Run(way, func(t *testing.T) {
			ForEachUser(t, func(t *testing.T, u User) {
				test(t, func(policy string, files Files, flags ...string) *Sandbox {
					s := u.NewSandbox(t, policy, files)
					s.Flags = append(s.Flags, flags...)
					if way == "mount" {
						s.Mount()
					}
					return s
				})
			})
		})
	}
}

// PolicyFile returns the path of the policy, which is outside the root.
func (s *Sandbox) PolicyFile() string { return filepath.Join(filepath.Dir(s.Root), "policy.yaml") }

// Result is how a command ended.
type Result struct {
	Status         int
	Stdout, Stderr string
}

// Command prepares a program for the sandbox's user, on the host. It is killed if it hangs.
func (s *Sandbox) Command(name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	s.t.Cleanup(cancel)
	if name == "sandboxfs" {
		name = Program(s.t)
	}
	cmd := s.Runs(exec.CommandContext(ctx, name, args...))
	cmd.Dir = s.Root
	cmd.Env = s.Env
	cmd.WaitDelay = outputTimeout
	cmd.SysProcAttr.Setsid = true // so that the command cannot use the terminal of whoever runs the tests
	return cmd
}

// Finish runs a prepared command to its end.
func (s *Sandbox) Finish(cmd *exec.Cmd) Result {
	s.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Run()
	if err != nil && !errors.As(err, new(*exec.ExitError)) {
		s.t.Fatalf("%v: %v\n%s", cmd, err, &stderr)
	}
	return Result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// Do runs sandboxfs on the host, in the root.
func (s *Sandbox) Do(args ...string) Result {
	s.t.Helper()
	return s.Finish(s.Command("sandboxfs", args...))
}

// Inside prepares a shell script to run in the mount if there is one, and otherwise under sandboxfs run.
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

// Host runs a shell script in the backing directory and returns its output. The script must succeed.
func (s *Sandbox) Host(script string) string {
	s.t.Helper()
	r := s.Finish(s.Command("sh", "-ec", script))
	if r.Status != 0 {
		s.t.Fatalf("on the host, %s: %+v", script, r)
	}
	return r.Stdout
}

// Works runs a script inside the sandbox and returns its output. The script must succeed with nothing refused.
func (s *Sandbox) Works(script string) string {
	s.t.Helper()
	r := s.Sh("set -e; " + script)
	if r.Status != 0 || strings.Contains(r.Stderr, "sandboxfs: ") {
		s.t.Fatalf("%s: status %d\n%s%s", script, r.Status, r.Stdout, r.Stderr)
	}
	return r.Stdout
}

// Refuses runs a script inside the sandbox. The script must fail, be told the reason, and leave the backing directory unchanged.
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

// Log returns the newest session's records.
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
