package learn

import (
	"cmp"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/audit"
)

func (r *Run) noteGit(record *audit.Record) {
	// Even git status takes the index's lock, to store the times that it has seen.
	if !strings.HasSuffix(string(record.Path), "/index.lock") && changes(record) {
		r.gitChanged = true
	}
	r.gitRead = true
}

// allowGit covers what git would do differently on a copy of the tree. Its objects'
// names depend on the time, and it reads every tracked file whose inode or times
// differ from the index's, then saves the index. It reports whether it added the tracked files.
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
		if d := r.preset(path, false); d.Allowed() && r.withheld[path] == "" {
			r.root.at(path).needs |= read
		}
	}
	return len(tracked) > 0, err
}
