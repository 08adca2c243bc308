package history

import (
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/tree"
)

// openFolders lets their owner into the folders whose modes would keep an undo out.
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
		open := func(ref tree.WritableFile) error { return ref.Chmod(attr.Mode&^syscall.S_IFMT | syscall.S_IRWXU) }
		if u.writeUndoing(path) == nil && u.alterFolder(path, open) == nil {
			u.savedModes[path] = attr.Mode
		}
	}
}

func (u *undo) alterFolder(path string, act func(tree.WritableFile) error) error {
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

// markFolders gives the folders that may need their mode or their time set at the end, and marks them in the journal.
func (u *undo) markFolders() (folders []*pathEntry) {
	var marked []string
	hasWork := slices.ContainsFunc(u.sorted, func(e *pathEntry) bool { return e.isPlanned })
	for _, e := range u.sorted {
		if e.wasDir() {
			isAffected := e.isPlanned || e.undoPending || e.path == "." && hasWork ||
				slices.ContainsFunc(e.children, func(child *pathEntry) bool { return child.isPlanned })
			// git's objects stay, so the folders that have gained some keep their time.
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
	_ = u.writeUndoing(marked...) // if the journal takes nothing, no step will be taken either
	return folders
}

// isUsedSince reports whether entries have come or gone in a folder after the session.
// Its time must then stay, or tools that cache listings would miss them.
func (u *undo) isUsedSince(e *pathEntry) bool {
	ended := u.metadata.Ended
	return e.current == nil || !ended.IsZero() && time.Unix(e.current.Mtime[0], e.current.Mtime[1]).After(ended)
}

func (u *undo) finishFolder(e *pathEntry) (err error) {
	left := e.current.stampOrZero()
	switch {
	case e.isPlanned && e.restoresMtime:
		left = e.before.initial.normalized()
		err = u.alterFolder(e.path, func(ref tree.WritableFile) error { return u.setMetadata(ref, e.before.initial, withTimes) })
	case e.isPlanned:
		return nil // it has been removed
	default:
		err = u.alterFolder(e.path, func(ref tree.WritableFile) error {
			if e.restoresMtime {
				_ = ref.SetTimes(nil, e.before.initial.Mtime.vfsTime()) // only its owner may
			}
			if mode, isOpened := u.savedModes[e.path]; isOpened {
				return ref.Chmod(mode &^ syscall.S_IFMT)
			}
			return nil
		})
	}
	switch {
	case err != nil || e.skipReason != "" && e.undoPending:
	case e.changedByOthers && !e.isPlanned:
		u.pending = journalEntry{Kind: kindUndone, Path: quote.Text(e.path)}.appendTo(u.pending) // its mode is still someone else's
	default:
		u.queueUndone(e.path, left)
	}
	return err
}
