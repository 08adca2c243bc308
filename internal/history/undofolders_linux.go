package history

import (
	"os"
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/tree"
)

// makeFoldersAccessible gives the owner rwx on each folder whose mode would block the undo. It saves the old modes for
// finishFolder.
func (u *undo) makeFoldersAccessible() {
	if os.Geteuid() == 0 {
		return
	}
	var paths []string
	for path, e := range u.entries {
		if e.before.isFolder() || e.after.isFolder() || e.nameChangePending || e.undoPending || e.undoStamp != nil {
			paths = append(paths, path)
		}
	}
	slices.SortFunc(paths, comparePaths)
	for _, path := range paths {
		attr, err := u.tree.Stat(path)
		if err != nil || !attr.IsDir() || attr.Mode&syscall.S_IRWXU == syscall.S_IRWXU || int(attr.UID) != os.Geteuid() {
			continue
		}
		addOwnerBits := func(ref tree.WritableFile) error { return ref.Chmod(attr.Mode&^syscall.S_IFMT | syscall.S_IRWXU) }
		if u.writeUndoing(path) == nil && u.changeFolderMetadata(path, addOwnerBits) == nil {
			u.savedModes[path] = attr.Mode
		}
	}
}

// changeFolderMetadata calls act on the folder at path, and records the change in the undo's own history.
func (u *undo) changeFolderMetadata(path string, act func(tree.WritableFile) error) error {
	ref, err := u.tree.Ref(path)
	if err != nil {
		return err
	}
	defer ref.Close()
	if attr, err := ref.Stat(); err != nil || !attr.IsDir() {
		return syscall.ENOTDIR
	}
	return u.withHistory(u.recorder.Altering(path, ref), func() error { return act(u.writer.File(ref)) })
}

// markFolders returns the folders that may need their mode or mtime set at the end, and journals that the undo has started on
// them.
func (u *undo) markFolders() (folders []*pathEntry) {
	var marked []string
	hasWork := slices.ContainsFunc(u.sorted, func(e *pathEntry) bool { return e.isPlanned })
	for _, e := range u.sorted {
		if e.wasDir() {
			isAffected := e.isPlanned || e.undoPending || e.path == "." && hasWork ||
				slices.ContainsFunc(e.children, func(child *pathEntry) bool { return child.isPlanned })
			// Undo leaves git's new objects in place, so the folders that hold them keep their new mtime.
			hasOtherTime := e.isSelected && !e.isGitObject && e.isDirNow() && e.current.Mtime != e.before.initial.Mtime
			e.restoresMtime = (isAffected || hasOtherTime) && (e.isPlanned || e.undoPending || !u.isUsedSince(e))
		}
		if e.restoresMtime && !e.changedByOthers {
			marked = append(marked, e.path)
		}
		if _, isOpened := u.savedModes[e.path]; e.restoresMtime || isOpened {
			folders = append(folders, e)
		}
	}
	_ = u.writeUndoing(marked...) // if the journal cannot be written, every later step fails too
	return folders
}

// isUsedSince reports whether entries were added to or removed from a folder after the session ended. The folder must then keep
// its mtime, or tools that cache listings would miss those changes.
func (u *undo) isUsedSince(e *pathEntry) bool {
	ended := u.metadata.Ended
	return e.current == nil || !ended.IsZero() && e.current.Mtime.time().After(ended)
}

// finishFolder sets a folder's final mode and mtime, once its entries have been restored.
func (u *undo) finishFolder(e *pathEntry) (err error) {
	left := e.current.stampOrZero()
	switch {
	case e.isPlanned && e.restoresMtime:
		left = e.before.initial.normalized()
		err = u.changeFolderMetadata(e.path, func(ref tree.WritableFile) error { return u.setMetadata(ref, e.before.initial, withTimes) })
	case e.isPlanned:
		return nil // it has been removed
	default:
		err = u.changeFolderMetadata(e.path, func(ref tree.WritableFile) error {
			if e.restoresMtime {
				_ = ref.SetTimes(nil, e.before.initial.Mtime.vfsTime()) // only its owner may
			}
			if mode, isOpened := u.savedModes[e.path]; isOpened {
				return ref.Chmod(mode &^ syscall.S_IFMT)
			}
			return nil
		})
	}
	if err != nil || e.skipReason != "" && e.undoPending {
		return err
	}
	if e.changedByOthers && !e.isPlanned {
		// Journal no stamp, so that the folder's mode still counts as someone else's change.
		u.pending = journalEntry{Kind: kindUndone, Path: quote.Text(e.path)}.appendTo(u.pending)
		return nil
	}
	u.queueUndone(e.path, left)
	return nil
}
