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
	// said is all that the server printed after it was ready. It is set when ended is closed.
	said    string
	ended   chan struct{}
	settled bool
}

// Mount serves the sandbox until the test ends. The test then fails if the
// server has warned, holds a backing file open, or does not unmount cleanly.
func (s *Sandbox) Mount() *Mounted {
	t := s.t
	t.Helper()
	if s.User != Self() {
		NeedPrograms(t, "fusermount3")
	}
	m := &Mounted{Dir: filepath.Join(filepath.Dir(s.Root), "mnt"), ended: make(chan struct{})}
	m.Server = s.Command("sandboxfs", slices.Concat([]string{"mount"}, s.Flags, []string{s.Root, m.Dir})...)
	stderr, err := m.Server.StderrPipe()
	Must(t, err)
	Must(t, m.Server.Start())
	lines := bufio.NewReader(stderr)
	for said := ""; !strings.Contains(said, "sandboxfs: serving "); {
		line, err := lines.ReadString('\n')
		if said += line; err != nil {
			t.Fatalf("mount: %v\n%s", m.Server.Wait(), said)
		}
	}
	go func() {
		said, _ := io.ReadAll(lines)
		_ = m.Server.Wait()
		m.said = string(said)
		close(m.ended)
	}()
	s.Mounted = m
	t.Cleanup(func() { s.unmount(m) })
	return m
}

// Unmount ends the session now, with the checks that Mount describes.
func (s *Sandbox) Unmount() { s.unmount(s.Mounted) }

func (s *Sandbox) unmount(m *Mounted) {
	if m.settled {
		return
	}
	if !Eventually(func() bool { return len(m.openBeneath(s.Root)) == 0 }) {
		s.t.Errorf("the server still holds %q", m.openBeneath(s.Root))
	}
	if r := s.Do("unmount", m.Dir); r.Status != 0 {
		s.t.Errorf("unmount: %+v", r)
		_ = m.Server.Process.Kill()
	}
	if status, said := m.Wait(); status != 0 || said != "" {
		s.t.Errorf("the server ended with status %d:\n%s", status, said)
	}
}

// Wait is for a test that ends the server itself. It gives its status and what
// it printed, and clears away any mount that is left.
func (m *Mounted) Wait() (int, string) {
	<-m.ended
	m.settled = true
	_ = unix.Unmount(m.Dir, unix.MNT_DETACH)
	return m.Server.ProcessState.ExitCode(), m.said
}

// Path is a name's path in the mount.
func (m *Mounted) Path(name string) string { return filepath.Join(m.Dir, name) }

func (m *Mounted) openBeneath(root string) (paths []string) {
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", m.Server.Process.Pid))
	for _, link := range links {
		path, _ := os.Readlink(link)
		if strings.HasPrefix(path, root+"/") && !strings.HasSuffix(path, ".jsonl") && !strings.Contains(path, "/sandboxfs/sessions/") {
			paths = append(paths, path)
		}
	}
	return paths
}

// Eventually waits for something that happens in the background. Its limit is
// there to end a failing test, and measures nothing.
func Eventually(done func() bool) bool {
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
