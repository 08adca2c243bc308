package tree

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Writer is the right to change a tree. Every method that changes one belongs to [WritableFile] or
// [WritableFolder], and only a Writer can make those.
type Writer interface {
	File(File) WritableFile
	Folder(*Folder) WritableFolder
}

// NewWriter returns a Writer. The linter lets only package enforce and history's undo call it.
func NewWriter() Writer { return writer{} }

type writer struct{}

func (writer) File(f File) WritableFile { return WritableFile{f} }

func (writer) Folder(f *Folder) WritableFolder { return WritableFolder{f} }

// These aliases make the embedded fields below unexported, so that no other package can fill them.
type (
	file   = File
	folder = Folder
)

// WritableFile is a File whose content and metadata can be changed.
type WritableFile struct{ file }

// WritableFolder is a Folder in which names can be made and removed.
type WritableFolder struct{ *folder }

// ReadOnly gives the same descriptor without the right to change the file.
func (f WritableFile) ReadOnly() File { return f.file }

// Dup gives a second descriptor of the same open file.
func (f WritableFile) Dup() (*os.File, error) {
	fd, err := unix.FcntlInt(uintptr(f.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return File{fd: fd}.toOS(), nil
}

// OpenAsOwnerToWrite is [File.OpenAsOwner] for writing.
func (f WritableFile) OpenAsOwnerToWrite() (*os.File, error) {
	opened, err := f.reopenAsOwner(unix.O_WRONLY, unix.S_IWUSR)
	if err != nil {
		return nil, err
	}
	return opened.toOS(), nil
}

// WriteAt writes at offset, or at the file's present end if that is vfs.AtEnd.
// The kernel takes a short write of a mapped page for a whole one, so this
// goes on until all is written or there is an error.
func (f WritableFile) WriteAt(data []byte, offset int64) (done int, err error) {
	for done < len(data) {
		var n int
		if offset == vfs.AtEnd {
			n, err = unix.Pwritev2(f.fd, [][]byte{data[done:]}, 0, unix.RWF_APPEND)
		} else {
			n, err = unix.Pwrite(f.fd, data[done:], offset+int64(done))
		}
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

// CopyFrom is copy_file_range.
func (f WritableFile) CopyFrom(source File, from, to int64, size int) (int, error) {
	return unix.CopyFileRange(source.fd, &from, f.fd, &to, size, 0)
}

// Allocate is fallocate.
func (f WritableFile) Allocate(mode uint32, offset, size int64) error {
	return unix.Fallocate(f.fd, mode, offset, size)
}

// Truncate needs a file that is open for writing.
func (f WritableFile) Truncate(size int64) error { return unix.Ftruncate(f.fd, size) }

// Chmod sets the permission bits.
func (f WritableFile) Chmod(mode uint32) error { return f.chmod(mode) }

// Chown sets the user and the group, where they are not nil.
func (f WritableFile) Chown(uid, gid *uint32) error {
	id := func(given *uint32) int {
		if given == nil {
			return -1
		}
		return int(*given)
	}
	return unix.Fchownat(f.fd, "", id(uid), id(gid), unix.AT_EMPTY_PATH)
}

// GiveTo sets the file's owner, and reports whether it could. If it could not, it still tries
// to set the group, which a user who is not root may.
func (f WritableFile) GiveTo(owner vfs.Owner) bool {
	if f.Chown(&owner.UID, &owner.GID) == nil {
		return true
	}
	_ = f.Chown(nil, &owner.GID)
	return false
}

// SetTimes sets the times that are not nil.
func (f WritableFile) SetTimes(atime, mtime *vfs.Time) error {
	times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, {Nsec: unix.UTIME_OMIT}}
	for i, given := range []*vfs.Time{atime, mtime} {
		if given != nil {
			times[i] = unix.Timespec(*given)
		}
	}
	return unix.UtimesNanoAt(f.fd, "", times, unix.AT_EMPTY_PATH)
}

// SetXattr writes an extended attribute.
func (f WritableFile) SetXattr(name string, value []byte, flags int) error {
	return unix.Setxattr(f.procPath(), name, value, flags)
}

// RemoveXattr removes an extended attribute.
func (f WritableFile) RemoveXattr(name string) error { return unix.Removexattr(f.procPath(), name) }
