package testbed

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Mounted is a running sandboxfs mount.
type Mounted struct {
	Dir    string
	Server *exec.Cmd
	// BeforeUnmount, if not nil, is called before the checks that Mount describes.
	BeforeUnmount func()
	// output is all that the server printed after it was ready. Read it only after exited is closed.
	output string
	exited chan struct{}
	// waited is set by Wait, after which the test's cleanup has nothing to unmount.
	waited bool
}

// Mount serves the sandbox until the test ends. The test then fails if the
// server has warned, holds a backing file open, or does not unmount cleanly.
func (s *Sandbox) Mount() *Mounted {
	s.t.Helper()
	return s.MountWith(s.Command("sandboxfs", append([]string{"mount"}, s.MountArgs()...)...))
}

// MountArgs returns the arguments that Mount gives to sandboxfs mount.
func (s *Sandbox) MountArgs() []string {
	return slices.Concat(s.Flags, []string{s.Root, s.mountpoint()})
}

func (s *Sandbox) mountpoint() string { return filepath.Join(filepath.Dir(s.Root), "mnt") }

// MountWith is Mount with a prepared command as the server. That must behave as sandboxfs mount does when it is given MountArgs.
func (s *Sandbox) MountWith(server *exec.Cmd) *Mounted {
	t := s.t
	t.Helper()
	if s.User != Self() {
		NeedPrograms(t, "fusermount3")
	}
	m := &Mounted{Dir: s.mountpoint(), Server: server, exited: make(chan struct{})}
	stderr, err := m.Server.StderrPipe()
	Must(t, err)
	Must(t, m.Server.Start())
	lines := bufio.NewReader(stderr)
	startup := ""
	for !strings.Contains(startup, "sandboxfs: serving ") {
		line, err := lines.ReadString('\n')
		startup += line
		if err != nil {
			t.Fatalf("mount: %v\n%s", m.Server.Wait(), startup)
		}
	}
	go func() {
		output, _ := io.ReadAll(lines)
		_ = m.Server.Wait()
		m.output = string(output)
		close(m.exited)
	}()
	s.Mounted = m
	t.Cleanup(func() { s.unmount(m) })
	return m
}

// Unmount ends the session now, with the checks that Mount describes.
func (s *Sandbox) Unmount() { s.unmount(s.Mounted) }

func (s *Sandbox) unmount(m *Mounted) {
	if m.waited {
		return
	}
	if m.BeforeUnmount != nil {
		m.BeforeUnmount()
	}
	if !Eventually(func() bool { return len(m.openBeneath(s.Root)) == 0 }) {
		s.t.Errorf("the server still holds %q", m.openBeneath(s.Root))
	}
	if r := s.Do("unmount", m.Dir); r.Status != 0 {
		s.t.Errorf("unmount: %+v", r)
		_ = m.Server.Process.Kill()
	}
	status, output := m.Wait()
	if status != 0 || output != "" {
		s.t.Errorf("the server ended with status %d:\n%s", status, output)
	}
}

// Wait is for a test that stops the server itself. It waits for the server to exit, detaches
// the mount if it is still there, and returns the server's exit status and what it printed.
func (m *Mounted) Wait() (status int, output string) {
	<-m.exited
	m.waited = true
	_ = unix.Unmount(m.Dir, unix.MNT_DETACH)
	return m.Server.ProcessState.ExitCode(), m.output
}

// Path returns the absolute path of name in the mount.
func (m *Mounted) Path(name string) string { return filepath.Join(m.Dir, name) }

// openBeneath lists the files beneath root that the server has open, apart from its own log and session files.
func (m *Mounted) openBeneath(root string) (paths []string) {
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", m.Server.Process.Pid))
	for _, link := range links {
		path, _ := os.Readlink(link)
		isServersOwn := strings.HasSuffix(path, ".jsonl") || strings.Contains(path, "/sandboxfs/sessions/") || strings.Contains(path, "/sandboxfs/held/")
		if strings.HasPrefix(path, root+"/") && !isServersOwn {
			paths = append(paths, path)
		}
	}
	return paths
}

// Eventually polls until done returns true, and reports whether it did.
// The time limit only ends a test that is failing anyway, so it is generous.
func Eventually(done func() bool) bool {
	const limit = time.Minute
	const longestPause = 50 * time.Millisecond
	deadline := time.Now().Add(limit)
	pause := time.Millisecond
	for !done() {
		// Many conditions start a process, so polling at full speed would take the CPU from the thing that is awaited.
		time.Sleep(pause)
		pause = min(2*pause, longestPause)
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
