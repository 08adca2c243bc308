package enforce

// Under no-delete, what lies in a generated folder can be removed. Whether a folder is generated depends on its path and on
// the ignore files above it. This file keeps a sandbox from changing those so that old files become removable.

import (
	"path"
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// maxDistrusted bounds distrustedDirs. Past it, every directory is distrusted.
const maxDistrusted = 1 << 20

// distrustedDirs are the directories beneath which nothing counts as generated: those that the session has moved, and
// those whose ignore rules it has changed.
type distrustedDirs struct {
	mu     sync.Mutex // guards ids and isFull. No other lock is taken while it is held.
	ids    map[vfs.FileID]bool
	isFull bool
}

func (d *distrustedDirs) add(id vfs.FileID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.ids) == maxDistrusted {
		d.isFull = true
		return
	}
	if d.ids == nil {
		d.ids = map[vfs.FileID]bool{}
	}
	d.ids[id] = true
}

func (d *distrustedDirs) has(id vfs.FileID) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.isFull || d.ids[id]
}

func (d *distrustedDirs) isEmpty() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.ids) == 0
}

func (d *distrustedDirs) forget(id vfs.FileID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.ids, id)
}

func (e *Enforcer) disposables() authz.Disposables {
	if e.role != privateCopies {
		return authz.Disposables{IsMade: e.isMade, InGenerated: e.inGenerated}
	}
	// A copy may lie in a repository that the session has made on the host.
	isMade := func(path string) bool { return e.isMade(path) || e.original.isMade(path) }
	return authz.Disposables{IsMade: isMade, InGenerated: e.original.inGenerated}
}

// inGenerated reports whether a file lies in a generated folder, or in a build's output that history would keep.
func (e *Enforcer) inGenerated(file string) bool {
	folders := e.options.Generated
	isOutput := folders.Contains(file) || e.options.History.Keeps(file) && folders.InOutput(file)
	return isOutput && !e.isBeneathDistrusted(file)
}

func (e *Enforcer) isBeneathDistrusted(file string) bool {
	if e.distrusted.isEmpty() {
		return false
	}
	for dir := file; dir != "."; {
		dir = path.Dir(dir)
		if attr, err := e.tree.Stat(dir); err == nil && e.distrusted.has(attr.FileID) {
			return true
		}
	}
	return false
}

// distrust adds a directory, unless all that it holds can be removed already.
func (e *Enforcer) distrust(dir string) {
	inside := vfs.Join(dir, vfs.UnmatchedName)
	if e.options.Generated.Contains(inside) && !e.isBeneathDistrusted(inside) {
		return
	}
	if attr, err := e.tree.Stat(dir); err == nil {
		e.distrusted.add(attr.FileID)
	}
}

// distrustBeforeRename must come before the rename, so that no removal can slip in between.
func (e *Enforcer) distrustBeforeRename(moves []authz.Move) {
	if !e.Authorizer().Pipeline.HasNoDelete() {
		return
	}
	for _, m := range moves {
		if m.File.IsDir() {
			e.distrust(m.From)
		}
		// The ignore file may have a ! pattern, and the repository may track files in an ignored folder.
		if name := path.Base(m.From); name == ".gitignore" || name == ".git" {
			e.distrust(path.Dir(m.From))
		}
		e.noteNewRepository(m.To)
	}
}

// noteNewRepository is for a new name. A nested .git hides what the repository around it tracks and un-ignores there.
func (e *Enforcer) noteNewRepository(file string) {
	if path.Base(file) == ".git" && path.Dir(file) != "." {
		e.distrust(path.Dir(file))
	}
}
