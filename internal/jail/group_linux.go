package jail

import (
	"os"

	"golang.org/x/sys/unix"
)

// group says which process group the command starts in.
//
// One of its own is best: kill(0) then stays inside on every kernel, and shells, which need a
// number for their group, work unchanged. But a terminal serves one group at a time, so where the
// server's job has other members, such as a pager or a calling script, the command must join them.
type group int

const (
	sharedGroup     group = iota // the server's
	backgroundGroup              // its own
	foregroundGroup              // its own, which takes the terminal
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

// inPipeline counts sockets too, which is what ksh makes pipelines of.
func inPipeline() bool {
	for fd := range stdioCount {
		st, _, err := describe(fd)
		if kind := st.Mode & unix.S_IFMT; err != nil || kind == unix.S_IFIFO || kind == unix.S_IFSOCK {
			return true
		}
	}
	return false
}
