package jail

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// relayPipeSize is the largest pipe that Linux gives an ordinary user by default.
const relayPipeSize = 1 << 20

// ErrOutputLost is wrapped by the error of a [Jail.Run] whose command has run, and whose status is valid.
var ErrOutputLost = errors.New("cannot write the command's output")

// outputRelay copies from a pipe to a file that output is appended to. The command gets the pipe in the
// file's place, because with the file's own descriptor it could read or truncate what others wrote there.
type outputRelay struct {
	file           *os.File
	reader, writer *os.File
	done           chan error
}

func startRelay(file *os.File) (*outputRelay, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	// Node drops what does not fit in the pipe when it exits. The default size still works if this fails.
	_, _ = unix.FcntlInt(writer.Fd(), unix.F_SETPIPE_SZ, relayPipeSize)
	r := &outputRelay{file: file, reader: reader, writer: writer, done: make(chan error, 1)}
	go func() {
		defer release(reader) // after a failed write, the command gets EPIPE
		r.done <- r.copy()
	}()
	return r, nil
}

// copy runs until finish sets the deadline, and then empties the pipe. It does not wait for the end of the pipe,
// since the command may have passed its descriptor to a program outside.
func (r *outputRelay) copy() error {
	// The plain types keep io.Copy from using splice, which would hold the pipe's lock while it writes.
	from := struct{ io.Reader }{r.reader}
	to := struct{ io.Writer }{r.file}
	if _, err := io.Copy(to, from); !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	if err := r.reader.SetReadDeadline(time.Time{}); err != nil {
		return err
	}
	left, err := unix.IoctlGetInt(int(r.reader.Fd()), unix.TIOCINQ)
	if err != nil {
		return err
	}
	_, err = io.CopyN(to, from, int64(left))
	return err
}

// finish returns once the file has all that was written.
func (r *outputRelay) finish() error {
	defer release(r.writer)
	_ = r.reader.SetReadDeadline(time.Now()) // fails only if the copy has ended
	if err := <-r.done; err != nil {
		return fmt.Errorf("%w: %w", ErrOutputLost, err)
	}
	return nil
}
