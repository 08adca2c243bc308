package tree

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// File is a descriptor of a backing file. One from Ref is an O_PATH descriptor, which cannot be read or written.
type File struct{ fd int }

// forwardedFlags are the caller's open flags that the backing descriptor gets too. O_TRUNC is not among them: nothing is changed
// until the file is known to be the one that the policy was checked for.
const forwardedFlags = unix.O_ACCMODE | unix.O_APPEND | unix.O_SYNC | unix.O_DSYNC

// nonBlockingFlags keep the server from blocking on a FIFO or a terminal that the host puts in a file's place.
const nonBlockingFlags = unix.O_NONBLOCK | unix.O_NOCTTY

// OpenFile opens the existing file at path. It uses O_NOATIME where that is permitted, so that the server's own reads do not
// change the atime.
func (t *Tree) OpenFile(path string, flags int) (File, error) {
	fd, err := t.open(path, flags&forwardedFlags|nonBlockingFlags|unix.O_NOATIME)
	if err == unix.EPERM {
		fd, err = t.open(path, flags&forwardedFlags|nonBlockingFlags)
	}
	return File{fd: fd}, err
}

// Ref returns an O_PATH descriptor of whatever is at path. It does not follow a symlink.
func (t *Tree) Ref(path string) (File, error) {
	fd, err := t.open(path, unix.O_PATH)
	return File{fd: fd}, err
}

// procPath returns a path that leads to this inode, and no further even if the inode is a symlink.
func (f File) procPath() string { return "/proc/self/fd/" + strconv.Itoa(f.fd) }

// Reopen opens the same regular file again, even if it has been renamed or unlinked.
func (f File) Reopen(flags int) (File, error) {
	fd, err := unix.Open(f.procPath(), flags&forwardedFlags|nonBlockingFlags|unix.O_CLOEXEC, 0)
	return File{fd: fd}, err
}

// Descriptor returns the file descriptor, for passing to the kernel. The File still owns it.
func (f File) Descriptor() int { return f.fd }

// IsDescriptorAtLeast reports whether the descriptor has this number or a higher one.
func (f File) IsDescriptorAtLeast(number int) bool { return f.fd >= number }

// toOS hands the descriptor over to an os.File.
func (f File) toOS() *os.File { return os.NewFile(uintptr(f.fd), "") }

// LinkAt makes a hard link to this inode in any directory.
func (f File) LinkAt(dir int, name string) error {
	return unix.Linkat(unix.AT_FDCWD, f.procPath(), dir, name, unix.AT_SYMLINK_FOLLOW)
}

// Close releases the descriptor. It drops any error, because every write has been answered already.
func (f File) Close() { _ = unix.Close(f.fd) }

// Stat describes the file.
func (f File) Stat() (vfs.Attr, error) {
	var st unix.Stat_t
	err := unix.Fstat(f.fd, &st)
	return attrOf(&st), err
}

// Born returns the file's birth time, or zero if the filesystem does not record it.
func (f File) Born() vfs.Time {
	var st unix.Statx_t
	if err := unix.Statx(f.fd, "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &st); err != nil || st.Mask&unix.STATX_BTIME == 0 {
		return vfs.Time{}
	}
	return vfs.Time{Sec: st.Btime.Sec, Nsec: int64(st.Btime.Nsec)}
}

// ReadAt fills buf, unless the file ends first. It retries a short read, which FUSE would take for the end of the file.
func (f File) ReadAt(buf []byte, offset int64) (int, error) {
	done := 0
	for done < len(buf) {
		n, err := unix.Pread(f.fd, buf[done:], offset+int64(done))
		if err == unix.EINTR {
			continue
		}
		if n <= 0 {
			return done, err
		}
		done += n
	}
	return done, nil
}

// SeekRegion is lseek with SEEK_DATA or SEEK_HOLE.
func (f File) SeekRegion(offset int64, whence int) (int64, error) {
	return unix.Seek(f.fd, offset, whence)
}

// Sync is fsync, or fdatasync.
func (f File) Sync(dataOnly bool) error {
	if dataOnly {
		return unix.Fdatasync(f.fd)
	}
	return unix.Fsync(f.fd)
}
