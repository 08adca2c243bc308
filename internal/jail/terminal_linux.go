package jail

import (
	"errors"

	"golang.org/x/sys/unix"
)

// terminal is a descriptor of the controlling terminal. If there is none, its methods do nothing.
type terminal int

func openTerminal() terminal {
	fd, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1
	}
	return terminal(fd)
}

func (t terminal) exists() bool { return t >= 0 }
func (t terminal) close()       { closeAll(int(t)) }

// foreground returns the process group that has the terminal, or 0.
func (t terminal) foreground() int {
	group, err := unix.IoctlGetUint32(int(t), unix.TIOCGPGRP)
	if err != nil {
		return 0
	}
	return int(group)
}

// isOurs reports whether the server's process group has the terminal.
func (t terminal) isOurs() bool { return t.exists() && t.foreground() == unix.Getpgrp() }

// give makes group the terminal's foreground group. It blocks SIGTTOU meanwhile, which would stop a caller in the background.
func (t terminal) give(group int) {
	whileBlocking(unix.SIGTTOU, func() {
		_ = unix.IoctlSetPointerInt(int(t), unix.TIOCSPGRP, group) // the terminal may have hung up
	})
}

// reclaim takes the terminal back from a process group that died with the jail. A shell inside
// cannot return it, because the server's group has no id in the jail's pid namespace.
func (t terminal) reclaim() {
	group := t.foreground()
	if group > 1 && errors.Is(unix.Kill(-group, 0), unix.ESRCH) {
		t.give(unix.Getpgrp())
	}
}

func handTerminal(group int) {
	t := openTerminal()
	defer t.close()
	t.give(group)
}
