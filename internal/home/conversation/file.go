package conversation

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"
	"time"
)

// requireRegular passes on the result of an open, unless the file is a FIFO, a device or a directory.
func requireRegular(file *os.File, err error) (*os.File, fs.FileInfo, error) {
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", file.Name())
	}
	if err != nil {
		closeReader(file)
		return nil, nil, err
	}
	return file, info, nil
}

// closeReader closes something that was not written to, so that a failure cannot lose data.
func closeReader(reader io.Closer) {
	_ = reader.Close()
}

func readAtMost(file *os.File, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than %d bytes", file.Name(), limit)
	}
	return data, err
}

// readPrivate returns the content of a regular file of at most limit bytes. It does not block on a FIFO.
func readPrivate(private *os.Root, name string, limit int64) ([]byte, error) {
	file, _, err := requireRegular(private.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0))
	if err != nil {
		return nil, err
	}
	defer closeReader(file)
	return readAtMost(file, limit)
}

// listPrivate returns up to 10,000 of a directory's names, or none if it cannot be read.
func listPrivate(private *os.Root, directory string) []string {
	file, err := private.OpenFile(directory, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	defer closeReader(file)
	names, _ := file.Readdirnames(10_000)
	return names
}

// privateVersion returns the version of a private file, or "" if there is none.
func privateVersion(private *os.Root, name string) string {
	info, err := private.Lstat(name)
	if err != nil {
		return ""
	}
	return fileVersion(info)
}

// writePrivate replaces a private file in one step with what write produces, and returns the new version.
func writePrivate(private *os.Root, name string, modified time.Time, write func(io.Writer) error) (string, error) {
	if err := private.MkdirAll(path.Dir(name), 0o700); err != nil {
		return "", err
	}
	temporary := path.Join(path.Dir(name), ".import-"+rand.Text())
	file, err := private.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	err = errors.Join(write(file), file.Close())
	if err == nil {
		err = private.Chtimes(temporary, time.Time{}, modified)
	}
	version := privateVersion(private, temporary)
	if err == nil {
		err = private.Rename(temporary, name)
	}
	if err != nil {
		_ = private.Remove(temporary)
		return "", err
	}
	return version, nil
}
