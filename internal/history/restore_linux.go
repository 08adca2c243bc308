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

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// restore puts the earlier file back at e's path. A folder gets its mode and mtime later, from finishFolder.
func (u *undo) restore(e *pathEntry) error {
	f := e.before
	if f == nil {
		u.queueUndone(e.path, stamp{})
		return nil
	}
	undoing := journalEntry{Kind: kindUndoing, Path: quote.Text(e.path)}
	if f.reusesInode && !e.staysInPlace() {
		undoing = undoingByMove(e.path, f.scanned, f.currentPaths...)
	}
	err := u.writeJournal(undoing.appendTo(nil))
	switch {
	case err != nil || e.wasDir() && e.staysInPlace():
		return err
	case e.wasDir():
		return u.createNonRegular(e.path, vfs.CreateSpec{Mode: syscall.S_IFDIR | 0o700})
	case f.hasBackup() && !f.reusesInode && u.placed[f] == "":
		err = u.restoreFromBackup(e)
	default:
		err = u.placeAndRepair(e)
	}
	if err == nil {
		left := f.initial.normalized()
		u.pending = journalEntry{Kind: kindUndone, Path: quote.Text(e.path), Stamp: &left, Digest: f.indexDigest}.appendTo(u.pending)
	}
	return err
}

// restoreFromBackup recreates a regular file from its backup. If the disk is nearly full, it first tries to move the backup
// instead of copying it.
func (u *undo) restoreFromBackup(e *pathEntry) error {
	f := e.before
	if !u.isLowOnSpace(f.initial.Size) || u.moveBackupIntoTree(e) != nil {
		err := u.createFile(e.path, func(file tree.WritableFile) error {
			if err := u.writeBackupInto(f, file.Dup); err != nil {
				return err
			}
			return u.setMetadata(file, f.initial, withTimes)
		})
		if err != nil {
			return err
		}
	}
	if len(f.originalPaths) > 1 {
		u.placed[f] = e.path
		u.repaired[f] = true
	} else {
		u.recorder.Forget(e.path)
	}
	return nil
}

// moveBackupIntoTree renames a backup into the tree. That needs no free space, but the history loses the backup.
func (u *undo) moveBackupIntoTree(e *pathEntry) error {
	kept, err := tree.Open(u.dir.path(backupDirName))
	if err != nil {
		return err
	}
	defer kept.Close()
	number := strconv.Itoa(e.before.backupNumber)
	ref, err := kept.Ref(number)
	if err != nil {
		return err
	}
	defer ref.Close()
	if err := u.setMetadata(u.writer.File(ref), e.before.initial, withTimes); err != nil {
		return err
	}
	return u.createWithHistory(e.path, func(dir tree.WritableFolder, name string) error {
		return kept.InParent(number, func(store *tree.Folder, _ string) error {
			return u.writer.Folder(store).Rename(number, dir, name, unix.RENAME_NOREPLACE)
		})
	})
}

func (u *undo) placeAndRepair(e *pathEntry) error {
	if err := u.place(e); err != nil || u.repaired[e.before] {
		return err
	}
	err := u.repair(e)
	u.repaired[e.before] = err == nil
	return err
}

// place makes e's path lead to the earlier file. It leaves a file that is in place, renames or links one that is elsewhere, and
// recreates a symlink or a special file.
func (u *undo) place(e *pathEntry) (err error) {
	f := e.before
	from := u.placed[f]
	if original := f.originalPathInUse(); f.reusesInode && original != nil {
		from = original.path
	}
	switch {
	case e.staysInPlace():
		return nil
	case hostpath.Within(from, vfs.OwnFolder):
		err = u.rename(from, e.path)
	case from != "":
		return u.link(from, e.path)
	case f.initial.isRegular():
		return errors.New("the file that it was could not be moved")
	default:
		err = u.createNonRegular(e.path, vfs.CreateSpec{Mode: f.initial.kind() | 0o600, Target: string(f.initial.Target)})
	}
	if err == nil {
		u.placed[f] = e.path
	}
	return err
}

// repair gives the file at a path its earlier content and metadata.
func (u *undo) repair(e *pathEntry) error {
	f := e.before
	ref, err := u.tree.Ref(e.path)
	if err != nil {
		return err
	}
	defer ref.Close()
	attr, err := ref.Stat()
	if err != nil || attr.Kind() != f.initial.kind() {
		return errors.New("something else has been put there meanwhile")
	}
	if f.reusesInode {
		if err := u.checkUnedited(f.scanned, &attr); err != nil {
			return err
		}
	}
	var otherNames []string // hard links, which the repair changes too
	for _, holder := range f.currentPaths {
		if f.reusesInode && holder != e && holder.before == f {
			otherNames = append(otherNames, holder.path)
		}
	}
	if err := u.writeUndoing(otherNames...); err != nil {
		return err
	}
	if f.hasBackup() && !u.sameContent(f, e.path) {
		open := u.writer.File(ref).OpenAsOwnerToWrite
		restoreContent := func() error { return u.writeBackupInto(f, open) }
		if err := u.withHistory(u.recorder.Writing(e.path, ref), restoreContent); err != nil {
			return err
		}
	}
	// Content that someone else wrote keeps its mtime, or build tools would take it for the old content.
	times := withTimes
	if f.lacksBackup() && slices.ContainsFunc(f.currentPaths, func(holder *pathEntry) bool { return holder.changedByOthers }) {
		times = withoutTimes
	}
	restoreMetadata := func() error { return u.setMetadata(u.writer.File(ref), f.initial, times) }
	if err := u.withHistory(u.recorder.Altering(e.path, ref), restoreMetadata); err != nil {
		return err
	}
	for _, name := range otherNames {
		if !u.entries[name].isPlanned {
			u.queueUndone(name, f.initial.normalized())
		}
	}
	return nil
}

// writeBackupInto replaces a file's content with f's backup. open must open that file for writing.
func (u *undo) writeBackupInto(f *fileRecord, open func() (*os.File, error)) error {
	err := u.withRoom(func() error {
		from, err := u.openBackup(f)
		if err != nil {
			return err
		}
		defer from.Close() //nolint:errcheck // only read
		to, err := open()
		if err != nil {
			return err
		}
		if err := truncateIfNotEmpty(to); err != nil {
			return cmp.Or(err, to.Close())
		}
		return cmp.Or(copyContent(to, from), to.Close())
	})
	if err != nil {
		return partialWriteError{rootCause(err)}
	}
	return nil
}

// truncateIfNotEmpty empties a file. It skips one that is empty already, because ext4 flushes a truncated file when it is closed.
func truncateIfNotEmpty(file *os.File) error {
	if size, err := file.Seek(0, io.SeekEnd); err != nil || size == 0 {
		return err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return file.Truncate(0)
}

// partialWriteError is a failure that may have left a file with only part of its earlier content.
type partialWriteError struct{ error }

// timeOption says whether setMetadata restores a file's atime and mtime.
type timeOption bool

const (
	withTimes    timeOption = true
	withoutTimes timeOption = false
)

// setMetadata restores a file's owner, extended attributes, mode and times. It sets only what differs, because most of these calls
// fail on another user's file.
func (u *undo) setMetadata(ref tree.WritableFile, initial *fileState, times timeOption) error {
	attr, err := ref.Stat()
	if err != nil {
		return err
	}
	now := readFileState(u.tree, ref.ReadOnly(), &attr)
	mode := initial.Mode &^ syscall.S_IFMT
	sameOwner := now.UID == initial.UID && now.GID == initial.GID
	if !sameOwner {
		ownerRestored := ref.GiveTo(vfs.Owner{UID: initial.UID, GID: initial.GID})
		if !ownerRestored && !initial.isDir() {
			mode &^= syscall.S_ISUID | syscall.S_ISGID // these bits would now give away this user's rights
		}
	}
	sameAttributes := sameXattrs(initial.Xattrs, now.Xattrs)
	if !sameAttributes {
		err = ref.AsOwner(syscall.S_IRUSR|syscall.S_IWUSR, func() error { return setXattrs(ref, initial.Xattrs) })
	}
	if err == nil && initial.kind() != syscall.S_IFLNK && (now.Mode != initial.Mode || !sameOwner || !sameAttributes) {
		err = ref.Chmod(mode)
	}
	if err == nil && times == withTimes && now.Mtime != initial.Mtime {
		err = ref.SetTimes(initial.Atime.vfsTime(), initial.Mtime.vfsTime())
	}
	return err
}

func setXattrs(ref tree.WritableFile, wanted []xattr) error {
	for _, name := range xattrNames(ref.ReadOnly()) {
		if err := ref.RemoveXattr(name); err != nil && err != unix.ENODATA {
			return err
		}
	}
	// Go in reverse order of name, so that an ACL comes last. An ACL sets the mode, which may then forbid setting the others.
	for _, x := range slices.Backward(wanted) {
		if err := ref.SetXattr(string(x.Name), x.Value, 0); err != nil {
			return err
		}
	}
	return nil
}
