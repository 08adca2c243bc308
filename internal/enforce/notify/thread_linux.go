package notify

import (
	"bytes"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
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
	t := &thread{id: tid, comm: comm, process: Process{PID: threadGroup(tid)}}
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

// threadGroup returns a thread's process id, or 0 if the thread is gone.
// The kernel escapes newlines in a thread's name, so a name cannot forge the Tgid field.
func threadGroup(tid int) int {
	status, _ := os.ReadFile(procPath(tid, "status"))
	_, rest, _ := bytes.Cut(status, []byte("\nTgid:\t"))
	field, _, _ := bytes.Cut(rest, []byte("\n"))
	tgid, _ := strconv.Atoi(string(field))
	return tgid
}

func procPath(pid int, name string) string { return fmt.Sprintf("/proc/%d/%s", pid, name) }
