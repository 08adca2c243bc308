package notify

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// maxMessage is PIPE_BUF: a pipe takes this much whole or not at all.
const maxMessage = 4096

// message cuts a long line in the middle, where the path is, to keep the reason at its end.
func message(line string) []byte {
	line = quote.Line(line)
	if len(line) >= maxMessage {
		const keep = (maxMessage - len("…\n")) / 2
		line = strings.ToValidUTF8(line[:keep]+"…"+line[len(line)-keep:], "")
	}
	return []byte(line + "\n")
}

// deliver borrows the process's descriptor, since reopening it through /proc would use the server's rights.
func deliver(pid, pidfd int, msg []byte) {
	// Look before borrowing: merely closing a file of the mount sends it a request.
	if writerFor(procPath(pid, "fd/2"), pid) == nil {
		return
	}
	fd, err := unix.PidfdGetfd(pidfd, unix.Stderr, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd) //nolint:errcheck // borrowed
	// Look again, since another of its threads may have swapped the descriptor.
	if write := writerFor("/proc/self/fd/"+strconv.Itoa(fd), pid); write != nil {
		writeWhenReady(write, fd, msg)
	}
}

// writeWhenReady gives up soon, because a pipe's reader sees no end of file while the descriptor is borrowed.
func writeWhenReady(write writer, fd int, msg []byte) {
	deadline := time.Now().Add(patience)
	for errors.Is(write(fd, msg), unix.EAGAIN) && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}
}
