package jail

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

func mountProc() error {
	err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
	if errors.Is(err, unix.EPERM) {
		return fmt.Errorf("cannot mount a fresh /proc while parts of this one are masked (%w): "+
			"start the container with '--security-opt systempaths=unconfined'", err)
	}
	if err != nil {
		return pathError("mount proc on", "/proc", err)
	}
	if !ownsProc() {
		return nil
	}
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := guardProcEntry(entry); err != nil {
			return err
		}
	}
	return nil
}

// ownsProc reports whether the command is root, here or on the machine. For any other user, the mode bits
// protect /proc. Nothing may then be mounted over parts of it, or the kernel would refuse a fresh /proc to an agent's own sandbox.
func ownsProc() bool {
	var st unix.Stat_t
	err := unix.Stat("/proc/version", &st)
	return err != nil || os.Geteuid() == 0 || int(st.Uid) == os.Geteuid()
}

// guardProcEntry makes an entry of /proc read-only or empty, unless it is a process's. The other entries belong to uid 0, which needs no
// capability to write them, or to chmod them for the whole machine. A fixed list would miss the entries that drivers add.
func guardProcEntry(entry fs.DirEntry) error {
	path := "/proc/" + entry.Name()
	switch entry.Name() {
	case "1", "self", "thread-self":
		return nil
	case "acpi", "asound", "kcore", "key-users", "keys", "kmsg", "kpagecgroup", "kpagecount", "kpageflags",
		"latency_stats", "sched_debug", "scsi", "sysrq-trigger", "timer_list", "vmallocinfo":
		isFolder, err := cover(path)
		if err != nil || !isFolder {
			return err
		}
		return makeReadOnly(path)
	}
	if entry.Type() == fs.ModeSymlink {
		return nil
	}
	return bindReadOnly(path, path)
}
