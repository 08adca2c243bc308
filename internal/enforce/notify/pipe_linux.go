package notify

import (
	"errors"

	"golang.org/x/sys/unix"
)

// writePipe writes to a pipe without blocking. If the reader is gone it raises SIGPIPE,
// which Go ignores except for writes through os.Stdout and os.Stderr.
func writePipe(fd int, msg []byte) error {
	_, err := unix.Pwritev2(fd, [][]byte{msg}, -1, unix.RWF_NOWAIT)
	if errors.Is(err, unix.EOPNOTSUPP) {
		return splicePipe(fd, msg)
	}
	return err
}

// splicePipe is the fallback for kernels whose pipes lack RWF_NOWAIT. It is only a fallback because
// each line takes a whole page of the pipe's capacity.
func splicePipe(fd int, msg []byte) error {
	var staging [2]int
	if err := unix.Pipe2(staging[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return err
	}
	defer unix.Close(staging[0]) //nolint:errcheck // a pipe
	defer unix.Close(staging[1]) //nolint:errcheck // a pipe
	if _, err := unix.Write(staging[1], msg); err != nil {
		return err
	}
	_, err := unix.Splice(staging[0], nil, fd, nil, len(msg), unix.SPLICE_F_NONBLOCK)
	return err
}
