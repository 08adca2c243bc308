package gate

import (
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

const (
	copyOut       = "read is still allowed — copy it out and work on the copy"
	changeInPlace = "the file can still be changed in place"
	savesInPlace  = "no file can be created here — one that exists can be saved in place, as > and tee do, but not through a temporary"
	appendOnly    = "the file can still be appended to, as with >>"
	searchInstead = "search is still allowed — `sandboxfs grep PATTERN` gives the paths and counts of matches"
)

// maxNeighbours bounds the look at a folder for something that can be offered.
const maxNeighbours = 256

// explained completes a refusal's words. An alternative is offered only after
// checking that following it succeeds.
func (j *Judge) explained(r ruling) ruling {
	if r.Allowed() || r.Hidden || r.final || r.Alternative != "" {
		return r
	}
	if r.Op == groups.Create || r.Op == groups.CreateAppend {
		r.Alternative = j.insteadOfCreating(r.Path)
	} else if file, err := j.treeOf(r.Path).Stat(r.Path); err == nil {
		r.Alternative = j.insteadOf(r.Op, r.Path, &file)
	}
	return r
}

func (j *Judge) insteadOf(op groups.Op, path string, file *vfs.Attr) string {
	allows := func(op groups.Op) bool { return j.allows(path, op, file.IsDir()) }
	switch {
	case file.IsDir():
		// What is said of a folder need not hold for the files in it.
		if op.Changes() && j.allows(path, groups.List, true) && j.insteadOfCreating(vfs.Join(path, "?")) == copyOut {
			return copyOut
		}
	case !file.IsRegular():
	case op == groups.Read && allows(groups.Grep):
		return searchInstead
	case !op.Changes():
	case allows(groups.Edit):
		return changeInPlace
	case allows(groups.Append):
		return appendOnly
	case allows(groups.Read) && allows(groups.Copy):
		return copyOut
	}
	return ""
}

// insteadOfCreating looks at the neighbours, since a file that cannot be created
// is most often the temporary through which a tool saves one of them.
func (j *Judge) insteadOfCreating(path string) (alternative string) {
	dir, _ := vfs.Split(path)
	if j.allows(vfs.Join(dir, "?"), groups.Create, false) {
		return "" // only this name is refused, so it is no temporary
	}
	seen := 0
	_ = j.tree.ReadDir(dir, func(e vfs.Entry) bool {
		switch neighbour := vfs.Join(dir, e.Name); {
		case e.Kind != syscall.S_IFREG || !j.listed(neighbour, false):
		case j.allows(neighbour, groups.Edit, false):
			alternative = savesInPlace
			return false
		case j.allows(neighbour, groups.Read, false) && j.allows(neighbour, groups.Copy, false):
			alternative = copyOut
		}
		seen++
		return seen < maxNeighbours
	})
	return alternative
}
