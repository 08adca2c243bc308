package history

import (
	"maps"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/tree"
)

// openFolders lets their owner into the folders whose modes would keep an undo out.
func (u *undo) openFolders() {
	if os.Geteuid() == 0 {
		return
	}
	for _, path := range slices.SortedFunc(maps.Keys(u.entries), comparePaths) {
		attr, err := u.tree.Stat(path)
		if err != nil || !attr.IsDir() || attr.Mode&syscall.S_IRWXU == syscall.S_IRWXU || int(attr.UID) != os.Geteuid() {
			continue
		}
		mode := attr.Mode &^ syscall.S_IFMT
		if u.note(factUndoing, path) == nil && u.alterFolder(path, func(ref tree.File) error { return ref.Chmod(mode | syscall.S_IRWXU) }) == nil {
			u.opened[path] = attr.Mode
		}
	}
}

func (u *undo) alterFolder(path string, act func(tree.File) error) error {
	ref, err := u.tree.Ref(path)
	if err != nil {
		return err
	}
	defer ref.Close()
	if attr, err := ref.Stat(); err != nil || !attr.IsDir() {
		return syscall.ENOTDIR
	}
	return keeping(u.keeper.Altering(path, ref), func() error { return act(ref) })
}

// foldersToFinish are those that may need their mode or their time set at the end. It marks them in the journal.
func (u *undo) foldersToFinish() (folders []*entry) {
	var marked []string
	for _, e := range u.sorted {
		_, opened := u.opened[e.path]
		busy := u.todo[e] || slices.ContainsFunc(e.children, func(child *entry) bool { return u.todo[child] }) || e.path == "." && len(u.todo) > 0
		wanted := e.was != nil && e.was.was.isDir() && (busy || u.chosen[e] && e.isDirNow() && e.now.Mtime != e.was.was.Mtime)
		if u.timed[e] = wanted && (u.todo[e] || u.undoing[e.path] || !u.usedSince(e)); u.timed[e] && !e.foreign {
			marked = append(marked, e.path)
		}
		if u.timed[e] || opened {
			folders = append(folders, e)
		}
	}
	_ = u.note(factUndoing, marked...) // if the journal takes nothing, no step will be taken either
	return folders
}

// usedSince reports whether entries have come or gone in a folder after the session.
// Its time must then stay, or tools that cache listings would miss them.
func (u *undo) usedSince(e *entry) bool {
	return e.now == nil || !u.about.Ended.IsZero() && time.Unix(e.now.Mtime[0], e.now.Mtime[1]).After(u.about.Ended)
}

func (u *undo) finishFolder(e *entry) error {
	var err error
	if u.todo[e] && u.timed[e] {
		err = u.alterFolder(e.path, func(ref tree.File) error { return u.setMetadata(ref, e.was.was, true) })
	} else if !u.todo[e] {
		err = u.alterFolder(e.path, func(ref tree.File) error {
			if u.timed[e] {
				_ = ref.SetTimes(nil, e.was.was.Mtime.time()) // only its owner may
			}
			if mode, opened := u.opened[e.path]; opened {
				return ref.Chmod(mode &^ syscall.S_IFMT)
			}
			return nil
		})
	}
	if err != nil || u.reasons[e] != "" && u.undoing[e.path] {
		return err
	}
	return u.note(factUndone, e.path)
}
