package notify

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// child is a shell that runs what a test sends it.
type child struct {
	Process
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

// start hands stderr over to a new shell, so that the test holds no copy of it.
func start(t testing.TB, stderr *os.File) *child {
	t.Helper()
	cmd := exec.Command("sh")
	if stderr != nil {
		cmd.Stderr = stderr
		defer stderr.Close() //nolint:errcheck // the shell has its own
	}
	in, err := cmd.StdinPipe()
	testbed.Must(t, err)
	out, err := cmd.StdoutPipe()
	testbed.Must(t, err)
	testbed.Must(t, cmd.Start())
	c := &child{Process{cmd.Process.Pid, "sh"}, cmd, in, bufio.NewReader(out)}
	t.Cleanup(c.stop)
	c.send(t, "echo")
	return c
}

// send writes a line, and waits for one in return.
func (c *child) send(t testing.TB, line string) {
	t.Helper()
	_, err := io.WriteString(c.in, line+"\n")
	testbed.Must(t, err)
	_, err = c.out.ReadString('\n')
	testbed.Must(t, err)
}

func (c *child) stop() {
	_ = c.cmd.Process.Kill()
	_ = c.cmd.Wait()
}

// tell also waits for the worker, so that a slow machine changes no result.
func tell(n *Notifier, p Process, line string) {
	n.Tell(p, line)
	for range maxWorkers {
		n.workers <- struct{}{}
	}
	for range maxWorkers {
		<-n.workers
	}
}

// drain returns what r holds once its writers are gone. A pty ends with EIO, so errors are no concern.
func drain(r *os.File) string {
	data, _ := io.ReadAll(r)
	_ = r.Close()
	return string(data)
}

func descriptors(t *testing.T) int {
	open, err := os.ReadDir("/proc/self/fd")
	testbed.Must(t, err)
	return len(open)
}
