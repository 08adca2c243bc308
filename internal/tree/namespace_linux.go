package tree

import (
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// umask guards the process's umask, which withUmask sets to the caller's. The server cannot apply the mask itself, because only
// the backing filesystem knows whether a default ACL overrides it.
var umask = struct {
	sync.RWMutex
	bits int
}{bits: -1}

// withUmask calls act while the process has the caller's umask. The owner's bits are cleared in the permissions
// instead, so that files which the server creates for itself meanwhile remain usable.
func withUmask(spec vfs.CreateSpec, act func(permissions uint32) error) error {
	const ownerBits = 0o700
	bits := int(spec.Umask &^ ownerBits)
	permissions := spec.Mode &^ unix.S_IFMT &^ (spec.Umask & ownerBits)
	umask.RLock()
	for umask.bits != bits {
		umask.RUnlock()
		setUmask(bits)
		umask.RLock()
	}
	defer umask.RUnlock()
	return act(permissions)
}

func setUmask(bits int) {
	umask.Lock()
	defer umask.Unlock()
	umask.bits = bits
	unix.Umask(bits)
}

// Create creates and opens a regular file, which must not exist. If owner is not nil, it sets the file's owner.
func (f WritableFolder) Create(name string, flags int, spec vfs.CreateSpec, owner *vfs.Owner) (WritableFile, error) {
	file, err := f.openNew(name, flags&forwardedFlags|unix.O_CREAT|unix.O_EXCL, spec)
	if err != nil {
		return file, err
	}
	err = f.giveOrClose(file, owner)
	if err != nil {
		_ = unix.Unlinkat(f.fd, name, 0)
	}
	return file, err
}

// CreateUnnamed is Create with O_TMPFILE.
func (f WritableFolder) CreateUnnamed(flags int, spec vfs.CreateSpec, owner *vfs.Owner) (WritableFile, error) {
	file, err := f.openNew(".", flags&forwardedFlags|unix.O_TMPFILE, spec)
	if err != nil {
		return file, err
	}
	return file, f.giveOrClose(file, owner)
}

func (f WritableFolder) openNew(name string, flags int, spec vfs.CreateSpec) (file WritableFile, err error) {
	err = withUmask(spec, func(permissions uint32) (err error) {
		file.fd, err = openBeneath(f.fd, name, flags, permissions)
		return err
	})
	return file, err
}

// giveOrClose sets a new file's owner, unless that is nil. If it fails, it closes the file.
func (f WritableFolder) giveOrClose(file WritableFile, owner *vfs.Owner) error {
	if owner == nil {
		return nil
	}
	err := unix.Fchown(file.fd, int(owner.UID), f.groupFor(owner))
	if err != nil {
		file.Close()
	}
	return err
}

// Make creates a folder, a symlink, a FIFO or a socket. If owner is not nil, it sets the new entry's owner.
func (f WritableFolder) Make(name string, spec vfs.CreateSpec, owner *vfs.Owner) error {
	err := withUmask(spec, func(permissions uint32) error {
		switch kind := spec.Mode & unix.S_IFMT; kind {
		case unix.S_IFDIR:
			return unix.Mkdirat(f.fd, name, permissions)
		case unix.S_IFLNK:
			return unix.Symlinkat(spec.Target, f.fd, name)
		case unix.S_IFIFO, unix.S_IFSOCK:
			return unix.Mknodat(f.fd, name, kind|permissions, 0)
		}
		return unix.EPERM
	})
	if err == nil && owner != nil {
		err = unix.Fchownat(f.fd, name, int(owner.UID), f.groupFor(owner), unix.AT_SYMLINK_NOFOLLOW)
	}
	return err
}

// groupFor is the group for a new entry, or -1 where it inherits the folder's.
func (f *Folder) groupFor(owner *vfs.Owner) int {
	if attr, err := (File{fd: f.fd}).Stat(); err == nil && attr.Mode&unix.S_ISGID != 0 {
		return -1
	}
	return int(owner.GID)
}

// Link makes name, in this folder, a hard link to the file at the path from.
func (f WritableFolder) Link(from, name string) error {
	return f.tree.InParent(from, func(dir *Folder, old string) error { return unix.Linkat(dir.fd, old, f.fd, name, 0) })
}

// LinkFile makes name, in this folder, a hard link to an open file.
func (f WritableFolder) LinkFile(file File, name string) error { return file.LinkAt(f.fd, name) }

// Rename is renameat2.
func (f WritableFolder) Rename(name string, to WritableFolder, newName string, flags uint32) error {
	return unix.Renameat2(f.fd, name, to.fd, newName, uint(flags))
}

// Remove is rmdir if isDir, and unlink if not.
func (f WritableFolder) Remove(name string, isDir bool) error {
	if isDir {
		return unix.Unlinkat(f.fd, name, unix.AT_REMOVEDIR)
	}
	return unix.Unlinkat(f.fd, name, 0)
}
