package tree

import (
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Flock takes or drops a flock(2) lock, and never waits.
func (f File) Flock(how int) error { return unix.Flock(f.fd, how|unix.LOCK_NB) }

// OpenForWritingElsewhere reports whether anyone has the file open or mapped for
// writing, or whether that cannot be told. The kernel grants a read lease only if not.
// f must be open for reading alone.
func (f File) OpenForWritingElsewhere() bool {
	_, err := unix.FcntlInt(uintptr(f.fd), unix.F_SETLEASE, unix.F_RDLCK)
	_, _ = unix.FcntlInt(uintptr(f.fd), unix.F_SETLEASE, unix.F_UNLCK)
	return err != nil
}

// locker holds OFD locks on an open file description of its own. POSIX record locks would all belong to the server's process, and
// so never conflict with each other.
type locker struct{ File }

// Anonymous creates a file in memory that has no name.
func Anonymous() (File, error) {
	fd, err := unix.MemfdCreate("locks", unix.MFD_CLOEXEC)
	return File{fd: fd}, err
}

// NewLocker makes an owner for byte-range locks on this file. With mayWrite it tries to open the file for writing, because the
// same owner may later ask for a write lock through another handle.
func (f File) NewLocker(mayWrite bool) (vfs.Locker, error) {
	openFlags, err := unix.FcntlInt(uintptr(f.fd), unix.F_GETFL, 0)
	if err != nil {
		return nil, err
	}
	candidates := []int{unix.O_RDWR, openFlags}
	if !mayWrite {
		candidates = candidates[1:]
	}
	for _, flags := range candidates {
		if own, err := f.Reopen(flags); err == nil {
			return locker{own}, nil
		}
	}
	// The file cannot be reopened, as its mode has changed. Fall back on a duplicate of the descriptor.
	fd, err := unix.FcntlInt(uintptr(f.fd), unix.F_DUPFD_CLOEXEC, 0)
	return locker{File{fd: fd}}, err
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
