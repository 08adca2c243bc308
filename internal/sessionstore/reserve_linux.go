package sessionstore

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// FillReserve grows the reserve to its full size, if the disk has twice that much free. On a small disk the size is a sixteenth of the disk.
// A filesystem without fallocate has no reserve.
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
