package history

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// restore puts back what a path first led to. A folder gets its mode and time later, when it is full.
func (u *undo) restore(e *entry) error {
	o := e.was
	if o == nil {
		return u.note(factUndone, e.path)
	} else if err := u.note(factUndoing, e.path); err != nil {
		return err
	}
	if o.was.isDir() {
		if e.stays() {
			return nil
		}
		return u.make(e.path, vfs.New{Mode: syscall.S_IFDIR | 0o700})
	}
	err := u.place(e)
	if err == nil && !u.repaired[o] {
		err = u.repair(e)
		u.repaired[o] = err == nil
	}
	if err != nil {
		return err
	}
	return u.note(factUndone, e.path)
}

// place gives a path its file: the one that is there, the one under another name, or a new one.
func (u *undo) place(e *entry) error {
	o := e.was
	from := u.placed[o]
	if home := o.home(); o.reused && home != nil {
		from = home.path
	}
	switch {
	case e.stays():
		return nil
	case within(from, vfs.OwnFolder):
		if err := u.rename(from, e.path); err != nil {
			return err
		}
	case from != "":
		return keeping(u.keeper.Linking(from, e.path), func() error {
			return u.tree.InParent(e.path, func(dir *tree.Folder, name string) error { return dir.Link(from, name) })
		})
	case o.lazy():
		return errors.New("the file that it was could not be moved")
	default:
		// Nobody else may open it before it has its owner and its ACL.
		if err := u.make(e.path, vfs.New{Mode: o.was.kind() | 0o600, Target: string(o.was.Target)}); err != nil {
			return err
		}
	}
	u.placed[o] = e.path
	return nil
}

func (u *undo) make(path string, n vfs.New) error {
	c := u.keeper.Creating(path)
	err := forbidden(c)
	if err == nil {
		err = u.tree.InParent(path, func(dir *tree.Folder, name string) error {
			if n.Mode&syscall.S_IFMT != syscall.S_IFREG {
				return dir.Make(name, n, nil)
			}
			file, err := dir.Create(name, syscall.O_WRONLY, n, nil)
			if err == nil {
				file.Close()
			}
			return err
		})
	}
	c.Made(err == nil)
	return err
}

func (u *undo) rename(from, to string) error {
	return keeping(u.keeper.Moving(Move{From: from, To: to}), func() error {
		return u.tree.InParent(from, func(fromDir *tree.Folder, oldName string) error {
			return u.tree.InParent(to, func(toDir *tree.Folder, newName string) error {
				return fromDir.Rename(oldName, toDir, newName, 0)
			})
		})
	})
}

// repair gives the file at a path its earlier content and metadata.
func (u *undo) repair(e *entry) error {
	o := e.was
	ref, err := u.tree.Ref(e.path)
	if err != nil {
		return err
	}
	defer ref.Close()
	if attr, err := ref.Stat(); err != nil || attr.Kind() != o.was.kind() {
		return errors.New("something else has been put there meanwhile")
	}
	var others []string // they change with it
	for _, holder := range o.holders {
		if o.reused && holder != e && holder.was == o {
			others = append(others, holder.path)
		}
	}
	if err := u.note(factUndoing, others...); err != nil {
		return err
	}
	if o.kept && (!o.reused || !u.sameContent(o, e.path)) {
		err = keeping(u.keeper.Writing(e.path, ref), func() error { return u.refill(o, ref) })
	}
	// Content that someone else wrote keeps its time, or build tools would take it for the old.
	timed := !o.lazy() || !slices.ContainsFunc(o.holders, func(holder *entry) bool { return holder.foreign })
	if err == nil {
		err = keeping(u.keeper.Altering(e.path, ref), func() error { return u.setMetadata(ref, o.was, timed) })
	}
	if err != nil {
		return err
	}
	return u.note(factUndone, slices.DeleteFunc(others, func(path string) bool { return u.todo[u.entries[path]] })...)
}

func (u *undo) refill(o *object, ref tree.File) error {
	from, err := u.openKept(o)
	if err != nil {
		return err
	}
	defer from.Close() //nolint:errcheck // only read
	opened, err := reopen(ref, syscall.O_WRONLY, syscall.S_IWUSR)
	if err != nil {
		return err
	}
	to := opened.OS()
	size, err := io.Copy(to, from)
	if err == nil {
		err = to.Truncate(size)
	}
	if err = cmp.Or(err, to.Close()); err != nil {
		return halfFilled{cause(err)}
	}
	return nil
}

// halfFilled is why a file has only some of its earlier content.
type halfFilled struct{ error }

// setMetadata sets only what differs, as a user may not set anything on another's file.
func (u *undo) setMetadata(ref tree.File, was *state, timed bool) error {
	attr, err := ref.Stat()
	if err != nil {
		return err
	}
	now, mode := stateOf(u.tree, ref, &attr), was.Mode&^syscall.S_IFMT
	owned := now.UID == was.UID && now.GID == was.GID
	if !owned && ref.Chown(&was.UID, &was.GID) != nil {
		_ = ref.Chown(nil, &was.GID) // as far as a user who is not root may go
		if !was.isDir() {
			mode &^= syscall.S_ISUID | syscall.S_ISGID // which would now give away this user's rights
		}
	}
	alike := sameXattrs(was.Xattrs, now.Xattrs)
	if !alike {
		err = withOwner(ref, syscall.S_IRUSR|syscall.S_IWUSR, func() error { return setXattrs(ref, was.Xattrs) })
	}
	if err == nil && was.kind() != syscall.S_IFLNK && (now.Mode != was.Mode || !owned || !alike) {
		err = ref.Chmod(mode)
	}
	if err == nil && timed && now.Mtime != was.Mtime {
		err = ref.SetTimes(was.Atime.time(), was.Mtime.time())
	}
	return err
}

func setXattrs(ref tree.File, wanted []xattr) error {
	for _, name := range xattrNames(ref) {
		if err := ref.RemoveXattr(name); err != nil && err != unix.ENODATA {
			return err
		}
	}
	// Backwards, so that an ACL comes last: it sets the mode, which may then forbid the rest.
	for _, x := range slices.Backward(wanted) {
		if err := ref.SetXattr(string(x.Name), x.Value, 0); err != nil {
			return err
		}
	}
	return nil
}
