package jail

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// outputRelay copies from a pipe to a file that standard output or standard error was redirected to.
//
// The command gets the pipe in the file's place. With the file's own descriptor, it could read what the
// file held before, truncate it, or make it setuid.
type outputRelay struct {
	file           *os.File
	info           os.FileInfo
	reader, writer *os.File
	done           chan error
}

// outputRelays has a relay for each redirected file.
type outputRelays []*outputRelay

// relayOutput returns the three standard files for init. If both outputs go to one file, they share a pipe, which keeps their order.
func relayOutput() (files []*os.File, relays outputRelays, err error) {
	files = []*os.File{os.Stdin}
	for _, file := range []*os.File{os.Stdout, os.Stderr} {
		info, err := file.Stat()
		if err != nil || !info.Mode().IsRegular() {
			files = append(files, file)
			continue
		}
		if len(relays) == 0 || !os.SameFile(relays[0].info, info) {
			relay, err := startRelay(file, info)
			if err != nil {
				return nil, nil, errors.Join(err, relays.finish())
			}
			relays = append(relays, relay)
		}
		files = append(files, relays[len(relays)-1].writer)
	}
	return files, relays, nil
}

func startRelay(file *os.File, info os.FileInfo) (*outputRelay, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	r := &outputRelay{file: file, info: info, reader: reader, writer: writer, done: make(chan error, 1)}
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
	left, err := unix.IoctlGetInt(int(r.reader.Fd()), unix.TIOCINQ)
	if err != nil {
		return err
	}
	if err := r.reader.SetReadDeadline(time.Time{}); err != nil {
		return err
	}
	_, err = io.CopyN(to, from, int64(left))
	return err
}

// finish returns once the files have all that was written. Call it once, when nothing is left inside.
func (relays outputRelays) finish() error {
	var failures []error
	for _, r := range relays {
		_ = r.reader.SetReadDeadline(time.Now()) // fails only if the copy has ended
		if err := <-r.done; err != nil {
			failures = append(failures, fmt.Errorf("cannot write the command's output: %w", err))
		}
		release(r.writer)
	}
	return errors.Join(failures...)
}
