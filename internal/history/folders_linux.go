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
func (u *undo) openFolders() {
	if os.Geteuid() == 0 {
		return
	}
	var paths []string
	for path, e := range u.entries {
		if e.was.isFolder() || e.left.isFolder() || e.isMoving || e.isUndoing || e.undoneAs != nil {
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
		if u.noteUndoing(path) == nil && u.alterFolder(path, open) == nil {
			u.opened[path] = attr.Mode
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
	return u.recorded(u.recorder.Altering(path, ref), func() error { return act(u.writer.File(ref)) })
}

// markFolders gives the folders that may need their mode or their time set at the end, and marks them in the journal.
func (u *undo) markFolders() (folders []*entry) {
	var marked []string
	hasWork := slices.ContainsFunc(u.sorted, func(e *entry) bool { return e.isTodo })
	for _, e := range u.sorted {
		if e.wasDir() {
			isAffected := e.isTodo || e.isUndoing || e.path == "." && hasWork ||
				slices.ContainsFunc(e.children, func(child *entry) bool { return child.isTodo })
			// git's objects stay, so the folders that have gained some keep their time.
			hasOtherTime := e.isChosen && !e.isGitObject && e.isDirNow() && e.now.Mtime != e.was.was.Mtime
			e.isTimed = (isAffected || hasOtherTime) && (e.isTodo || e.isUndoing || !u.isUsedSince(e))
		}
		if e.isTimed && !e.isForeign {
			marked = append(marked, e.path)
		}
		if _, isOpened := u.opened[e.path]; e.isTimed || isOpened {
			folders = append(folders, e)
		}
	}
	_ = u.noteUndoing(marked...) // if the journal takes nothing, no step will be taken either
	return folders
}

// isUsedSince reports whether entries have come or gone in a folder after the session.
// Its time must then stay, or tools that cache listings would miss them.
func (u *undo) isUsedSince(e *entry) bool {
	ended := u.metadata.Ended
	return e.now == nil || !ended.IsZero() && time.Unix(e.now.Mtime[0], e.now.Mtime[1]).After(ended)
}

func (u *undo) finishFolder(e *entry) (err error) {
	left := e.now.ownStamp()
	switch {
	case e.isTodo && e.isTimed:
		left = e.was.was.own()
		err = u.alterFolder(e.path, func(ref tree.WritableFile) error { return u.setMetadata(ref, e.was.was, withTimes) })
	case e.isTodo:
		return nil // it has been removed
	default:
		err = u.alterFolder(e.path, func(ref tree.WritableFile) error {
			if e.isTimed {
				_ = ref.SetTimes(nil, e.was.was.Mtime.time()) // only its owner may
			}
			if mode, isOpened := u.opened[e.path]; isOpened {
				return ref.Chmod(mode &^ syscall.S_IFMT)
			}
			return nil
		})
	}
	switch {
	case err != nil || e.reason != "" && e.isUndoing:
	case e.isForeign && !e.isTodo:
		u.finished = fact{Fact: factUndone, Path: quote.Text(e.path)}.appendTo(u.finished) // its mode is still someone else's
	default:
		u.noteUndone(e.path, left)
	}
	return err
}
