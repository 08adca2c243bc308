package learn

import (
	"cmp"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/audit"
)

func (r *Run) noteGit(record *audit.Record) {
	// index.lock does not count as a change: even git status takes it, to store the file times that it has seen.
	if !strings.HasSuffix(string(record.Path), "/index.lock") && changes(record) {
		r.gitChanged = true
	}
	r.gitRead = true
}

// allowGit adds the rights that git would need on a copy of the tree, where it behaves differently. Object names depend
// on the time, and git reads every tracked file whose inode or times differ from the index's, then saves the index.
// allowGit reports whether it added the tracked files.
func (r *Run) allowGit() (bool, error) {
	if !r.gitRead {
		return false, nil
	}
	git := r.root.at(".git")
	if r.gitChanged {
		git.whole = cmp.Or(git.whole, gitFolder)
		git.needs |= read | list | write | appendTo | createDir | remove | move | link
	} else {
		git.uniform = read | list
	}
	index := git.children["index"]
	if git.fresh || index == nil {
		return false, nil
	}
	lock := r.root.at(".git/index.lock")
	lock.needs |= read | write | remove
	r.moved(lock, index, audit.Saves)
	tracked, err := r.ground.Tracked()
	for _, path := range tracked {
		if d := r.presetOnRead(path); d.Allowed() && r.excluded[path] == "" {
			r.root.at(path).needs |= read
		}
	}
	return len(tracked) > 0, err
}
