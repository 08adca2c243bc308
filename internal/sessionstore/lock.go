package sessionstore

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Running reports whether the session's server is alive. The kernel drops its lock however it dies,
// whereas its pid could by now be another program's.
func Running(dir, id string) bool {
	if checkID(id) != nil {
		return false
	}
	lock, err := os.Open(filepath.Join(sessionDir(dir, id), lockFile))
	if err != nil {
		return false
	}
	defer releaseLock(lock)
	// Use a shared lock, so that two concurrent callers do not mistake each other for the server.
	return errors.Is(unix.Flock(int(lock.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}

// acquireLock takes an exclusive flock on the lock file in folder. For a session's lock, it can block only on a call of Running.
// Package os opens files close-on-exec, so no command inherits the lock.
func acquireLock(folder string) (*os.File, error) {
	lock, err := os.OpenFile(filepath.Join(folder, lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		_ = lock.Close()
		return nil, &os.PathError{Op: "lock", Path: lock.Name(), Err: err}
	}
	return lock, nil
}

// releaseLock unlocks before closing, since a child between fork and exec shares the lock.
func releaseLock(lock *os.File) {
	_ = unix.Flock(int(lock.Fd()), unix.LOCK_UN)
	_ = lock.Close()
}
