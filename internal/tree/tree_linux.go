package tree

import (
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Tree is an open backing directory. It is safe for concurrent use.
type Tree struct {
	root  int
	dev   uint64
	local bool
	// checkedDevices is the set of other filesystems beneath the root that have passed checkFilesystem.
	checkedDevices sync.Map
}

// Open opens the directory at an absolute path.
func Open(dir string) (*Tree, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, dir, &unix.OpenHow{Flags: unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC})
	if errors.Is(err, unix.ENOSYS) {
		return nil, errors.New("the system call openat2 is missing or blocked; sandboxfs needs Linux 5.15 or later, and a container must allow that call")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the root %s: %w; check its permissions", quote.Single(dir), err)
	}
	t := &Tree{root: fd}
	attr, err := t.lstat(".")
	t.dev = attr.Dev
	if err == nil {
		err = t.checkFilesystem(".")
	}
	if err != nil {
		t.Close()
		return nil, fmt.Errorf("cannot serve %s: %w; copy it to an ordinary filesystem", quote.Single(dir), err)
	}
	t.local = isLocal(fd)
	return t, nil
}

// Local reports whether a file is known to be on one of this machine's own disks. That matters on NFS, for one, where a file that
// is unlinked while it is open keeps a temporary name.
func (t *Tree) Local(id vfs.FileID) bool { return t.local && id.Dev == t.dev }

// Device returns the device number of the root's filesystem.
func (t *Tree) Device() uint64 { return t.dev }

// Path returns a path that leads to the root even if something is mounted over it. It is valid while the tree is open.
func (t *Tree) Path() string { return File{fd: t.root}.procPath() }

// NextDescriptor gives the number that the process's next descriptor would get.
func (t *Tree) NextDescriptor() (int, error) {
	fd, err := unix.FcntlInt(uintptr(t.root), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		_ = unix.Close(fd)
	}
	return fd, err
}

// Close releases the root.
func (t *Tree) Close() { _ = unix.Close(t.root) }

// maxOpenAttempts bounds the retries of openat2 after EINTR, and after the EAGAIN by which it reports a rename during the walk.
const maxOpenAttempts = 32

func (t *Tree) open(path string, flags int) (int, error) { return openBeneath(t.root, path, flags, 0) }

// openBeneath is the one gateway from a path to a descriptor.
func openBeneath(dir int, path string, flags int, mode uint32) (fd int, err error) {
	how := unix.OpenHow{
		Flags:   uint64(flags | unix.O_NOFOLLOW | unix.O_CLOEXEC),
		Mode:    uint64(mode),
		Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS,
	}
	for range maxOpenAttempts {
		fd, err = unix.Openat2(dir, path, &how)
		if err != unix.EINTR && err != unix.EAGAIN {
			break
		}
	}
	if err == unix.ELOOP || err == unix.ENOTDIR {
		// The kernel's cache had these names as directories, so the host has changed them since.
		err = unix.ESTALE
	}
	return fd, err
}

// InParent calls act with path's folder, and its last name.
func (t *Tree) InParent(path string, act func(dir *Folder, name string) error) error {
	dir, name, err := t.openParent(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return act(&dir, name)
}

// Stat describes path without following it.
func (t *Tree) Stat(path string) (attr vfs.Attr, err error) {
	err = t.InParent(path, func(dir *Folder, name string) (err error) {
		attr, err = dir.Stat(name)
		return err
	})
	return attr, err
}

func (t *Tree) lstat(path string) (attr vfs.Attr, err error) {
	err = t.InParent(path, func(dir *Folder, name string) (err error) {
		attr, err = dir.lstat(name)
		return err
	})
	return attr, err
}

// Readlink gives a symlink's target.
func (t *Tree) Readlink(path string) (string, error) {
	ref, err := t.Ref(path)
	if err != nil {
		return "", err
	}
	defer ref.Close()
	return ref.Readlink()
}

// Statfs describes the root's filesystem.
func (t *Tree) Statfs() (st unix.Statfs_t, err error) {
	err = unix.Fstatfs(t.root, &st)
	return st, err
}
