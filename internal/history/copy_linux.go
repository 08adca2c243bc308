package history

import (
	"cmp"
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// copyToNewFile copies from to a name in dir. It writes under a temporary name, so a file of that name is always complete.
func copyToNewFile(dir *os.File, name string, from *os.File) error {
	dirFD := int(dir.Fd())
	draft := name + ".part"
	fd, err := unix.Openat(dirFD, draft, unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	to := os.NewFile(uintptr(fd), draft)
	err = cmp.Or(copyContent(to, from), to.Close())
	if err == nil {
		err = unix.Renameat(dirFD, draft, dirFD, name)
	}
	if err != nil {
		_ = unix.Unlinkat(dirFD, draft, 0)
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
