package history

import (
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// restore puts back what a path led to. A folder gets its mode and time later, when it is full.
func (u *undo) restore(e *entry) error {
	o := e.was
	if o == nil {
		u.noteUndone(e.path, stamp{})
		return nil
	}
	err := u.noteUndoing(e.path)
	switch {
	case err != nil || e.wasDir() && e.staysInPlace():
		return err
	case e.wasDir():
		return u.make(e.path, vfs.CreateSpec{Mode: syscall.S_IFDIR | 0o700})
	case o.isKept() && !o.isReused && u.placed[o] == "":
		err = u.restoreFromStore(e)
	default:
		err = u.placeAndRepair(e)
	}
	if err == nil {
		left := o.was.own()
		u.finished = fact{Fact: factUndone, Path: quote.Text(e.path), Stamp: &left, Digest: o.staged}.appendTo(u.finished)
	}
	return err
}

// restoreFromStore makes a regular file anew.
func (u *undo) restoreFromStore(e *entry) error {
	o := e.was
	if !u.isShortOfRoom(o.was.Size) || u.moveFromStore(e) != nil {
		err := u.createFile(e.path, func(file tree.WritableFile) error {
			if err := u.refill(o, file.Dup); err != nil {
				return err
			}
			return u.setMetadata(file, o.was, withTimes)
		})
		if err != nil {
			return err
		}
	}
	if len(o.names) > 1 {
		u.placed[o] = e.path
		u.repaired[o] = true
	} else {
		u.recorder.Forget(e.path)
	}
	return nil
}

// moveFromStore takes no room, but leaves the history without that content.
func (u *undo) moveFromStore(e *entry) error {
	kept, err := tree.Open(u.store.path(keptName))
	if err != nil {
		return err
	}
	defer kept.Close()
	number := strconv.Itoa(e.was.keptAs)
	ref, err := kept.Ref(number)
	if err != nil {
		return err
	}
	defer ref.Close()
	if err := u.setMetadata(u.writer.File(ref), e.was.was, withTimes); err != nil {
		return err
	}
	return u.creating(e.path, func(dir tree.WritableFolder, name string) error {
		return kept.InParent(number, func(store *tree.Folder, _ string) error {
			return u.writer.Folder(store).Rename(number, dir, name, unix.RENAME_NOREPLACE)
		})
	})
}

func (u *undo) placeAndRepair(e *entry) error {
	if err := u.place(e); err != nil || u.repaired[e.was] {
		return err
	}
	err := u.repair(e)
	u.repaired[e.was] = err == nil
	return err
}

// place gives a path its file: the one that is there, the one under another name, or a new symlink or special file.
func (u *undo) place(e *entry) (err error) {
	o := e.was
	from := u.placed[o]
	if home := o.home(); o.isReused && home != nil {
		from = home.path
	}
	switch {
	case e.staysInPlace():
		return nil
	case within(from, vfs.OwnFolder):
		err = u.rename(from, e.path)
	case from != "":
		return u.link(from, e.path)
	case o.was.isRegular():
		return errors.New("the file that it was could not be moved")
	default:
		err = u.make(e.path, vfs.CreateSpec{Mode: o.was.kind() | 0o600, Target: string(o.was.Target)})
	}
	if err == nil {
		u.placed[o] = e.path
	}
	return err
}

// repair gives the file at a path its earlier content and metadata.
func (u *undo) repair(e *entry) error {
	o := e.was
	ref, err := u.tree.Ref(e.path)
	if err != nil {
		return err
	}
	defer ref.Close()
	attr, err := ref.Stat()
	if err != nil || attr.Kind() != o.was.kind() {
		return errors.New("something else has been put there meanwhile")
	}
	if o.isReused {
		if err := u.checkUnedited(o.surveyed, &attr); err != nil {
			return err
		}
	}
	var otherNames []string // they change with it
	for _, holder := range o.holders {
		if o.isReused && holder != e && holder.was == o {
			otherNames = append(otherNames, holder.path)
		}
	}
	if err := u.noteUndoing(otherNames...); err != nil {
		return err
	}
	if o.isKept() && !u.sameContent(o, e.path) {
		open := u.writer.File(ref).OpenAsOwnerToWrite
		if err := u.recorded(u.recorder.Writing(e.path, ref), func() error { return u.refill(o, open) }); err != nil {
			return err
		}
	}
	// Content that someone else wrote keeps its time, or build tools would take it for the old.
	times := withTimes
	if o.isOnlyInPlace() && slices.ContainsFunc(o.holders, func(holder *entry) bool { return holder.isForeign }) {
		times = withoutTimes
	}
	if err := u.recorded(u.recorder.Altering(e.path, ref), func() error { return u.setMetadata(u.writer.File(ref), o.was, times) }); err != nil {
		return err
	}
	for _, name := range otherNames {
		if !u.entries[name].isTodo {
			u.noteUndone(name, o.was.own())
		}
	}
	return nil
}

// refill replaces a file's content with the kept one, through a descriptor that open gives for writing.
func (u *undo) refill(o *object, open func() (*os.File, error)) error {
	err := u.withRoom(func() error {
		from, err := u.openKept(o)
		if err != nil {
			return err
		}
		defer from.Close() //nolint:errcheck // only read
		to, err := open()
		if err != nil {
			return err
		}
		if err := empty(to); err != nil {
			return cmp.Or(err, to.Close())
		}
		return cmp.Or(copyContent(to, from), to.Close())
	})
	if err != nil {
		return halfFilled{cause(err)}
	}
	return nil
}

// empty leaves an empty file alone, since ext4 writes a file out at its close if it has been truncated.
func empty(file *os.File) error {
	if size, err := file.Seek(0, io.SeekEnd); err != nil || size == 0 {
		return err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return file.Truncate(0)
}

// halfFilled is why a file has only some of its earlier content.
type halfFilled struct{ error }

// timing says whether a file gets its earlier times back.
type timing bool

const (
	withTimes    timing = true
	withoutTimes timing = false
)

// setMetadata sets only what differs, as a user may not set anything on another's file.
func (u *undo) setMetadata(ref tree.WritableFile, was *state, times timing) error {
	attr, err := ref.Stat()
	if err != nil {
		return err
	}
	now := stateOf(u.tree, ref.ReadOnly(), &attr)
	mode := was.Mode &^ syscall.S_IFMT
	sameOwner := now.UID == was.UID && now.GID == was.GID
	if !sameOwner && !ref.GiveTo(vfs.Owner{UID: was.UID, GID: was.GID}) && !was.isDir() {
		mode &^= syscall.S_ISUID | syscall.S_ISGID // which would now give away this user's rights
	}
	sameAttributes := sameXattrs(was.Xattrs, now.Xattrs)
	if !sameAttributes {
		err = ref.AsOwner(syscall.S_IRUSR|syscall.S_IWUSR, func() error { return setXattrs(ref, was.Xattrs) })
	}
	if err == nil && was.kind() != syscall.S_IFLNK && (now.Mode != was.Mode || !sameOwner || !sameAttributes) {
		err = ref.Chmod(mode)
	}
	if err == nil && times == withTimes && now.Mtime != was.Mtime {
		err = ref.SetTimes(was.Atime.time(), was.Mtime.time())
	}
	return err
}

func setXattrs(ref tree.WritableFile, wanted []xattr) error {
	for _, name := range xattrNames(ref.ReadOnly()) {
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
