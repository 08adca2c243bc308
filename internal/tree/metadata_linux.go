package tree

import (
	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Chmod sets the permission bits.
func (f File) Chmod(mode uint32) error {
	if err := unix.Fchmod(f.fd, mode); err != unix.EBADF {
		return err
	}
	// A Ref can only be reached by name before Linux 6.6.
	return unix.Chmod(f.link(), mode)
}

// Chown sets the user and the group, where they are not nil.
func (f File) Chown(uid, gid *uint32) error {
	id := func(given *uint32) int {
		if given == nil {
			return -1
		}
		return int(*given)
	}
	return unix.Fchownat(f.fd, "", id(uid), id(gid), unix.AT_EMPTY_PATH)
}

// SetTimes sets the times that are not nil.
func (f File) SetTimes(atime, mtime *vfs.Time) error {
	times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, {Nsec: unix.UTIME_OMIT}}
	for i, given := range []*vfs.Time{atime, mtime} {
		if given != nil {
			times[i] = unix.Timespec(*given)
		}
	}
	return unix.UtimesNanoAt(f.fd, "", times, unix.AT_EMPTY_PATH)
}

// Readlink gives the target of a symlink's Ref.
func (f File) Readlink() (string, error) {
	var buf [unix.PathMax]byte
	n, err := unix.Readlinkat(f.fd, "", buf[:])
	return string(buf[:max(n, 0)]), err
}

// GetXattr reads an extended attribute, or gives its size if buf is empty.
func (f File) GetXattr(name string, buf []byte) (int, error) {
	if n, err := unix.Fgetxattr(f.fd, name, buf); err != unix.EBADF {
		return n, err
	}
	return unix.Getxattr(f.link(), name, buf)
}

// ListXattr lists the extended attributes' names, each ended by a zero byte.
func (f File) ListXattr() ([]byte, error) {
	size, err := f.listXattr(nil)
	if size <= 0 {
		return nil, err
	}
	names := make([]byte, size)
	size, err = f.listXattr(names)
	return names[:max(size, 0)], err
}

func (f File) listXattr(buf []byte) (int, error) {
	if n, err := unix.Flistxattr(f.fd, buf); err != unix.EBADF {
		return n, err
	}
	return unix.Listxattr(f.link(), buf)
}

// SetXattr writes an extended attribute.
func (f File) SetXattr(name string, value []byte, flags int) error {
	return unix.Setxattr(f.link(), name, value, flags)
}

// RemoveXattr removes an extended attribute.
func (f File) RemoveXattr(name string) error { return unix.Removexattr(f.link(), name) }
