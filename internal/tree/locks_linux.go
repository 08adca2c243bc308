package tree

import (
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Flock takes or drops a flock(2) lock, and never waits.
func (f File) Flock(how int) error { return unix.Flock(f.fd, how|unix.LOCK_NB) }

// locker is an open file description of its own. Ordinary record locks would
// all belong to the server, and so never conflict with each other.
type locker struct{ File }

// NewLocker makes an owner for byte-range locks on this file.
func (f File) NewLocker() (vfs.Locker, error) {
	// The owner may go on to lock through other handles, opened another way.
	for _, access := range []int{unix.O_RDWR, unix.O_RDONLY, unix.O_WRONLY} {
		if own, err := f.Reopen(access); err == nil {
			if held, _ := unix.FcntlInt(uintptr(f.fd), unix.F_GETFL, 0); access == unix.O_RDWR || access == held&unix.O_ACCMODE {
				return locker{own}, nil
			}
			own.Close()
		}
	}
	// The file's mode has changed since it was opened.
	fd, err := unix.FcntlInt(uintptr(f.fd), unix.F_DUPFD_CLOEXEC, 0)
	return locker{File{fd}}, err
}

func (l locker) Set(lock *syscall.Flock_t) error {
	return syscall.FcntlFlock(uintptr(l.fd), unix.F_OFD_SETLK, lock)
}

func (l locker) Test(lock *syscall.Flock_t) error {
	return syscall.FcntlFlock(uintptr(l.fd), unix.F_OFD_GETLK, lock)
}

// Close unlocks first, as a duplicate shares its locks with the handle that outlives it.
func (l locker) Close() {
	_ = l.Set(&syscall.Flock_t{Type: unix.F_UNLCK})
	l.File.Close()
}
