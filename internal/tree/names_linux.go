package tree

import (
	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Make creates a folder, a symlink to target, a FIFO or a socket, as mode's
// type says. If owner is not nil, it gives the new entry away.
func (t *Tree) Make(path string, mode uint32, target string, owner *vfs.Owner) (vfs.Attr, error) {
	var st unix.Stat_t
	err := t.inParent(path, func(dir int, name string) (err error) {
		switch mode & unix.S_IFMT {
		case unix.S_IFDIR:
			err = unix.Mkdirat(dir, name, mode&^unix.S_IFMT)
		case unix.S_IFLNK:
			err = unix.Symlinkat(target, dir, name)
		case unix.S_IFIFO, unix.S_IFSOCK:
			err = unix.Mknodat(dir, name, mode, 0)
		default:
			err = unix.EPERM
		}
		if err == nil && owner != nil {
			err = unix.Fchownat(dir, name, int(owner.UID), groupIn(dir, owner), unix.AT_SYMLINK_NOFOLLOW)
		}
		if err != nil {
			return err
		}
		return unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW)
	})
	return attrOf(&st), err
}

// groupIn is the group for a new entry, or -1 where it inherits its folder's.
func groupIn(dir int, owner *vfs.Owner) int {
	var st unix.Stat_t
	if unix.Fstat(dir, &st) == nil && st.Mode&unix.S_ISGID != 0 {
		return -1
	}
	return int(owner.GID)
}

// Link gives the file at from the further name to.
func (t *Tree) Link(from, to string) error {
	return t.inParents(from, to, func(fromDir int, fromName string, toDir int, toName string) error {
		return unix.Linkat(fromDir, fromName, toDir, toName, 0)
	})
}

// Rename is renameat2.
func (t *Tree) Rename(from, to string, flags uint32) error {
	return t.inParents(from, to, func(fromDir int, fromName string, toDir int, toName string) error {
		return unix.Renameat2(fromDir, fromName, toDir, toName, uint(flags))
	})
}

func (t *Tree) inParents(a, b string, act func(aDir int, aName string, bDir int, bName string) error) error {
	return t.inParent(a, func(aDir int, aName string) error {
		return t.inParent(b, func(bDir int, bName string) error { return act(aDir, aName, bDir, bName) })
	})
}

// Remove is rmdir if isDir, and unlink if not.
func (t *Tree) Remove(path string, isDir bool) error {
	flags := 0
	if isDir {
		flags = unix.AT_REMOVEDIR
	}
	return t.inParent(path, func(dir int, name string) error { return unix.Unlinkat(dir, name, flags) })
}
