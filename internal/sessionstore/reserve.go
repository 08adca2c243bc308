package sessionstore

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// The reserve is a file that holds disk space. When the disk is full it is cut back, piece by piece,
// so that the log and history can still be written, and undo can start.
const (
	reserveFile = "reserve"
	maxReserve  = 8 << 20
	reserveStep = 64 << 10
)

// MakeRoom gives a piece of the reserve back to the disk, and reports whether there was any left.
func MakeRoom(dir string) bool {
	path := filepath.Join(dir, reserveFile)
	info, err := os.Stat(path)
	if err != nil || info.Size() == 0 {
		return false
	}
	return os.Truncate(path, max(info.Size()-reserveStep, 0)) == nil
}

// WithRoom calls write. While that fails because the disk is full, it frees a piece of the reserve and retries.
func WithRoom(dir string, write func() error) error {
	for {
		err := write()
		if !IsFull(err) || !MakeRoom(dir) {
			return err
		}
	}
}

// IsFull reports whether an error says that a disk or a quota is full.
func IsFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, io.ErrShortWrite)
}
