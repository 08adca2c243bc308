package sessionstore

// A watcher that follows a root's sessions says so with a lock on one byte of a file. The lock ends with its process.

import (
	"hash/crc32"
	"os"
	"path/filepath"
	"syscall"
)

const watchersFile = "watchers"

func watcherLock(root string, kind int16) *syscall.Flock_t {
	return &syscall.Flock_t{Type: kind, Start: int64(crc32.ChecksumIEEE([]byte(root))), Len: 1}
}

// AnnounceWatcher has the sessions of a root wait for this process as they start, until stop is called.
// If it fails, a session's first questions are only refused for now.
func AnnounceWatcher(root string) (stop func()) {
	dir, err := Dir()
	if err != nil {
		return func() {}
	}
	file, err := os.OpenFile(filepath.Join(dir, watchersFile), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return func() {}
	}
	_ = syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, watcherLock(root, syscall.F_RDLCK))
	return func() { _ = file.Close() }
}

// HasWatcher reports whether a watcher follows the sessions of a root.
func HasWatcher(stateDir, root string) bool {
	file, err := os.Open(filepath.Join(stateDir, watchersFile))
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // only read
	lock := watcherLock(root, syscall.F_WRLCK)
	return syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, lock) == nil && lock.Type != syscall.F_UNLCK
}
