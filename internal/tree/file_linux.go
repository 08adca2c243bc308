package tree

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// File is a descriptor of a backing file. One from Ref reaches only its metadata.
type File struct{ fd int }

// keptFlags are the caller's open flags that the backing descriptor takes over.
// O_TRUNC is not among them: nothing is changed until the file is known to be
// the one that was judged.
const forwardedFlags = unix.O_ACCMODE | unix.O_APPEND | unix.O_SYNC | unix.O_DSYNC

// neverBlock keeps a FIFO or terminal that the host swaps in from holding the server.
const nonBlockingFlags = unix.O_NONBLOCK | unix.O_NOCTTY

// OpenFile opens what exists at path. Its access time is left alone where the
// server may, since the server's reads are not the program's.
func (t *Tree) OpenFile(path string, flags int) (File, error) {
	fd, err := t.open(path, flags&forwardedFlags|nonBlockingFlags|unix.O_NOATIME)
	if err == unix.EPERM {
		fd, err = t.open(path, flags&forwardedFlags|nonBlockingFlags)
	}
	return File{fd}, err
}

// Ref holds on to whatever is at path, a symlink included, without opening it.
func (t *Tree) Ref(path string) (File, error) {
	fd, err := t.open(path, unix.O_PATH)
	return File{fd}, err
}

// link is a name that leads to this very file, and stops there even if that is a symlink.
func (f File) procPath() string { return "/proc/self/fd/" + strconv.Itoa(f.fd) }

// Reopen opens the same regular file anew, whatever has become of its name.
func (f File) Reopen(flags int) (File, error) {
	fd, err := unix.Open(f.procPath(), flags&forwardedFlags|nonBlockingFlags|unix.O_CLOEXEC, 0)
	return File{fd}, err
}

// Descriptor is for handing the file to the kernel. It stays the File's own.
func (f File) Descriptor() int { return f.fd }

// toOS hands the descriptor over to an os.File.
func (f File) toOS() *os.File { return os.NewFile(uintptr(f.fd), "") }

// LinkAt gives this very file a name in a folder outside the tree.
func (f File) LinkAt(dir int, name string) error {
	return unix.Linkat(unix.AT_FDCWD, f.procPath(), dir, name, unix.AT_SYMLINK_FOLLOW)
}

// Close releases the descriptor. Writers have long been answered, so an error has nowhere to go.
func (f File) Close() { _ = unix.Close(f.fd) }

// Stat describes the file.
func (f File) Stat() (vfs.Attr, error) {
	var st unix.Stat_t
	err := unix.Fstat(f.fd, &st)
	return attrOf(&st), err
}

// Born is when the file was created, or zero on a filesystem that does not say.
func (f File) Born() vfs.Time {
	var st unix.Statx_t
	if err := unix.Statx(f.fd, "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &st); err != nil || st.Mask&unix.STATX_BTIME == 0 {
		return vfs.Time{}
	}
	return vfs.Time{Sec: st.Btime.Sec, Nsec: int64(st.Btime.Nsec)}
}

// ReadAt fills buf, unless the file ends first: the kernel takes a short read for the end.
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

// SeekRegion finds the next data or hole.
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
