package tree

import "golang.org/x/sys/unix"

func (f File) chmod(mode uint32) error {
	if err := unix.Fchmod(f.fd, mode); err != unix.EBADF {
		return err
	}
	// fchmod refuses an O_PATH descriptor, and fchmodat2 needs Linux 6.6.
	return unix.Chmod(f.procPath(), mode)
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
	return unix.Getxattr(f.procPath(), name, buf)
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
	return unix.Listxattr(f.procPath(), buf)
}
