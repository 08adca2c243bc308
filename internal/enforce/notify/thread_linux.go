package notify

import (
	"bytes"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/procstatus"
)

// thread holds its comm file open. Reading that again gives the name after an exec, and fails once the
// thread is gone, even if its id has been reused.
//
// Only comm and status are read: cmdline, stat and exe take locks that a stuck caller may hold.
type thread struct {
	id      int
	comm    int // a descriptor
	process Process
}

// openThread looks up a thread's process, and returns nil on failure. Call refresh before trusting
// the result, because the thread may have exited during the look-up and its id been reused.
func openThread(tid int) *thread {
	comm, err := unix.Open(procPath(tid, "comm"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	status, _ := procstatus.Read(tid) // a thread that is gone gets process id 0, whose comm cannot be read
	t := &thread{id: tid, comm: comm, process: Process{PID: status.ProcessID()}}
	if t.process.PID == tid {
		return t
	}
	// A thread is often named for its pool ("libuv-worker"), so use the leader's name. Reading it once is enough,
	// because an exec ends every thread but the leader.
	name, err := os.ReadFile(procPath(t.process.PID, "comm"))
	if err != nil {
		t.close()
		return nil
	}
	t.setCommand(name)
	return t
}

// refresh brings the name up to date, and reports whether the thread still exists.
func (t *thread) refresh() bool {
	var name [80]byte
	n, err := unix.Pread(t.comm, name[:], 0)
	if err == nil && t.id == t.process.PID {
		t.setCommand(name[:n])
	}
	return err == nil
}

func (t *thread) setCommand(comm []byte) {
	// Comparing first saves an allocation.
	if name := bytes.TrimSuffix(comm, []byte("\n")); string(name) != t.process.Command {
		t.process.Command = string(name)
	}
}

func (t *thread) close() {
	if t != nil {
		_ = unix.Close(t.comm)
	}
}

func procPath(pid int, name string) string { return fmt.Sprintf("/proc/%d/%s", pid, name) }
