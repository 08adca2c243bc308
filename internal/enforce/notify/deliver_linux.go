package notify

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// maxMessage is PIPE_BUF, the largest write to a pipe that is atomic.
const maxMessage = 4096

// message escapes line and adds a newline. It shortens a long line in the middle, where the path is, to keep the reason at the end.
func message(line string) []byte {
	line = quote.Line(line)
	if len(line) >= maxMessage {
		const keep = (maxMessage - len("…\n")) / 2
		line = strings.ToValidUTF8(line[:keep]+"…"+line[len(line)-keep:], "")
	}
	return []byte(line + "\n")
}

// deliver writes msg to the process's standard error, if that is safe. It duplicates the process's
// file descriptor, because reopening the file through /proc would use the server's privileges.
func deliver(pid, pidfd int, msg []byte) {
	// Check before duplicating, because even closing a file on the mount would send the server a request.
	if writerFor(procPath(pid, "fd/2"), pid) == nil {
		return
	}
	fd, err := unix.PidfdGetfd(pidfd, unix.Stderr, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd) //nolint:errcheck // a duplicate
	// Check again, because another thread of the process may have replaced the descriptor.
	if write := writerFor("/proc/self/fd/"+strconv.Itoa(fd), pid); write != nil {
		writeWhenReady(write, fd, msg)
	}
}

// writeWhenReady retries a write on EAGAIN. It gives up after writeTimeout, because
// a pipe's reader sees no end of file while the server holds a copy of the descriptor.
func writeWhenReady(write writer, fd int, msg []byte) {
	deadline := time.Now().Add(writeTimeout)
	for errors.Is(write(fd, msg), unix.EAGAIN) && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}
}
