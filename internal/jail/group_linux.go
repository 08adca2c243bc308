package jail

import (
	"os"

	"golang.org/x/sys/unix"
)

// group says which process group the command starts in.
//
// A new group is best: kill(0) then stays inside the jail on every kernel, and shells work unchanged, since
// their group has an id in the pid namespace. But a terminal has only one foreground group. So if the
// server's job has other members, such as a pager or a calling script, the command must join the server's group.
type group int

const (
	sharedGroup     group = iota // the server's group
	backgroundGroup              // a new group
	foregroundGroup              // a new group, which becomes the terminal's foreground group
)

func chooseGroup(tty terminal) group {
	switch {
	case !tty.exists():
		return backgroundGroup
	case unix.Getpgrp() != os.Getpid() || inPipeline():
		return sharedGroup
	case tty.isOurs():
		return foregroundGroup
	default:
		return backgroundGroup
	}
}

// inPipeline reports whether a standard descriptor is a pipe or a socket. ksh builds pipelines from sockets.
func inPipeline() bool {
	for fd := range stdioCount {
		st, _, err := statStream(fd)
		kind := st.Mode & unix.S_IFMT
		if err != nil || kind == unix.S_IFIFO || kind == unix.S_IFSOCK {
			return true
		}
	}
	return false
}
