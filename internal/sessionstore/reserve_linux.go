package sessionstore

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// FillReserve brings the reserve up to its size, if the disk can spare that. On a small disk it takes a sixteenth.
// A filesystem that cannot set space aside has no reserve.
func FillReserve(dir string) {
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) != nil {
		return
	}
	size := min(maxReserve, int64(disk.Blocks)*disk.Bsize/16)
	if int64(disk.Bavail)*disk.Bsize < 2*size {
		return
	}
	file, err := os.OpenFile(filepath.Join(dir, reserveFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer file.Close() //nolint:errcheck // nothing is written
	if info, err := file.Stat(); err == nil && info.Size() < size {
		_ = unix.Fallocate(int(file.Fd()), 0, 0, size)
	}
}
