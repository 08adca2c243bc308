package audit

import (
	"bytes"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// lineFile appends whole lines to a file that other sessions may be appending to.
type lineFile struct {
	*os.File
	torn bool // the file ends in part of a line
}

func openLineFile(path string) (*lineFile, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return &lineFile{File: file, torn: endsMidLine(file)}, nil
}

// endsMidLine reports whether the file lacks a final newline. It returns true if it cannot tell, since an extra blank
// line is harmless.
func endsMidLine(file *os.File) bool {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return err != nil
	}
	reader, err := os.Open(file.Name())
	if err != nil {
		return true
	}
	defer reader.Close() //nolint:errcheck // only read
	var last [1]byte
	_, err = reader.ReadAt(last[:], info.Size()-1)
	return err != nil || last[0] != '\n'
}

// appendLine makes a single write. os.File would follow a short write with a second,
// and another session's line could land between the two.
func (f *lineFile) appendLine(line []byte) error {
	if f.torn {
		line = append([]byte{'\n'}, line...)
	}
	n, err := unix.Write(int(f.Fd()), line)
	for errors.Is(err, unix.EINTR) {
		n, err = unix.Write(int(f.Fd()), line)
	}
	if err != nil {
		return err
	}
	if n < len(line) {
		f.torn = f.blankOut(n) != nil || f.torn
		return io.ErrShortWrite
	}
	f.torn = false
	return nil
}

// blankOut turns the n bytes just written into spaces, which JSON allows before the next record.
// Truncating instead could cut off what another session has appended since.
func (f *lineFile) blankOut(n int) error {
	end, err := f.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	// Linux appends even a positioned write to an O_APPEND descriptor, so open a second descriptor without that flag.
	patch, err := f.reopen()
	if err != nil {
		return err
	}
	_, err = patch.WriteAt(bytes.Repeat([]byte{' '}, n), end-int64(n))
	return errors.Join(err, patch.Close())
}

func (f *lineFile) reopen() (*os.File, error) {
	ours, err := f.Stat()
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(f.Name(), os.O_WRONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if named, err := file.Stat(); err != nil || !os.SameFile(ours, named) {
		return nil, errors.Join(errors.New("the log has been moved"), file.Close())
	}
	return file, nil
}
