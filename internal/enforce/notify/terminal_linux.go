package notify

import (
	"runtime"

	"golang.org/x/sys/unix"
)

const (
	consoleMajor = 4   // /dev/ttyN and /dev/ttySN
	aliasMajor   = 5   // /dev/tty, /dev/console, /dev/ptmx
	ptmxMinor    = 2   // within aliasMajor
	ptsMajor     = 136 // /dev/pts/N
)

// isTerminal checks the device number, so that no ioctl reaches an unknown driver. It excludes a pty's master,
// which answers ioctls like a terminal, because a write there becomes input to the program on the other side.
func isTerminal(major, minor uint32) bool {
	return major == ptsMajor || major == consoleMajor || major == aliasMajor && minor < ptmxMinor
}

// writeTerminal writes to a terminal. It skips one in raw mode, where a full-screen program is drawing.
func writeTerminal(fd int, msg []byte) error {
	mode, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	if err != nil || mode.Lflag&unix.ICANON == 0 {
		return err
	}
	// A terminal has no per-call non-blocking flag. Poll first, so that workers do not pile up while Ctrl-S has stopped the output.
	ready := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}
	if _, err := unix.Poll(ready, 0); err != nil || ready[0].Revents&unix.POLLOUT == 0 {
		return unix.EAGAIN
	}
	return writeWithoutJobControl(fd, msg)
}

// writeWithoutJobControl writes with SIGTTOU blocked on this thread. Otherwise, under stty tostop,
// a write from the background would stop the whole server.
func writeWithoutJobControl(fd int, msg []byte) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var blocked, before unix.Sigset_t
	blocked.Val[0] = 1 << (unix.SIGTTOU - 1)
	if err := unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &before); err != nil {
		return err
	}
	defer unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) //nolint:errcheck // the kernel gave this mask
	return writeFile(fd, msg)
}
