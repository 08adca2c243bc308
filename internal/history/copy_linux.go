package history

import (
	"cmp"
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// copyToNewFile copies from to path. It writes under a temporary name, so a file at path is always complete.
func copyToNewFile(path string, from *os.File) error {
	draft := path + ".part"
	to, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	err = cmp.Or(copyContent(to, from), to.Close())
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
	}
	return err
}

// copyContent copies into an empty file, and preserves holes. io.Copy uses copy_file_range, so the copy shares its blocks where
// the filesystem can.
func copyContent(to, from *os.File) error {
	info, err := from.Stat()
	if err != nil {
		return err
	}
	if info.Sys().(*syscall.Stat_t).Blocks*512 >= info.Size() {
		_, err := io.Copy(to, from)
		return err
	}
	for offset := int64(0); ; {
		start, err := from.Seek(offset, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			return to.Truncate(info.Size()) // the rest is a hole
		}
		if err != nil {
			return err
		}
		offset, err = from.Seek(start, unix.SEEK_HOLE)
		if err != nil {
			return err
		}
		if err := copyRange(to, from, start, offset); err != nil {
			return err
		}
	}
}

func copyRange(to, from *os.File, start, end int64) error {
	for _, file := range []*os.File{to, from} {
		if _, err := file.Seek(start, io.SeekStart); err != nil {
			return err
		}
	}
	_, err := io.CopyN(to, from, end-start)
	return err
}
