package history

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

func (g *gitDir) loosePath(object string) string {
	return path.Join(g.path, "objects", object[:min(2, len(object))], object[min(2, len(object)):])
}

// findMissingObject looks for a ref or an index that would be restored although its object is gone, as after the user's git prune.
// It returns that member and the object's id, or nil.
func (p *plan) findMissingObject(g *gitDir) (*pathEntry, string) {
	packs, isComplete := p.packIndexes(g)
	if !isComplete {
		return nil, ""
	}
	for _, e := range g.members {
		if !e.isPlanned || e.before == nil || e.current == nil && e.before.currentPaths != nil && g.ownsObjects {
			continue
		}
		wanted := objectsNamedIn(g.relativePath(e.path), func() (*os.File, error) { return p.openBefore(e.path) })
		// An object that the present version also names is safe from gc, or was missing anyway.
		for object := range objectsNamedIn(g.relativePath(e.path), func() (*os.File, error) { return p.openCurrent(e.path) }) {
			delete(wanted, object)
		}
		for object := range wanted {
			if p.willExist(g.loosePath(object)) {
				delete(wanted, object)
			}
		}
		for _, pack := range packs {
			p.subtractPacked(pack, wanted)
		}
		for object := range wanted {
			return e, object
		}
	}
	return nil, ""
}

// objectsNamedIn returns the objects that an index, a ref or a reflog refers to. name is relative to the git directory. For any
// other file it returns an empty set, and does not call open.
func objectsNamedIn(name string, open func() (*os.File, error)) map[string]bool {
	objects := map[string]bool{}
	if rest, ok := strings.CutPrefix(name, "worktrees/"); ok {
		_, name, _ = strings.Cut(rest, "/")
	}
	switch {
	case name == "index":
		staged, _ := readIndexEntries(open())
		for _, s := range staged {
			if s.Object != "" && !s.IsSubmodule() && !s.IsIntent() {
				objects[s.Object] = true
			}
		}
	case name == "HEAD" || name == "packed-refs" || hostpath.Within(name, "refs") || hostpath.Within(name, "logs"):
		for _, object := range gitrepo.ObjectsNamedIn(readAll(open())) {
			objects[object] = true
		}
	}
	return objects
}

// willExist reports whether a path is there now, or is to be put back.
func (p *plan) willExist(path string) bool {
	if e := p.entries[path]; e != nil {
		return e.current != nil || e.isPlanned
	}
	_, err := p.tree.Stat(path)
	return err == nil
}

// packIndexes lists the pack indexes that will exist after the undo. isComplete is false if the repository also gets objects from
// a promisor or an alternate.
func (p *plan) packIndexes(g *gitDir) (paths []string, isComplete bool) {
	dir := path.Join(g.path, "objects/pack")
	var all []string
	_ = p.tree.ReadDir(dir, func(e vfs.Entry) bool { // a repository need not have the folder
		all = append(all, path.Join(dir, e.Name))
		return true
	})
	for _, e := range p.descendants(dir) {
		if e.current == nil && e.isPlanned {
			all = append(all, e.path)
		}
	}
	isPartial := slices.ContainsFunc(all, func(name string) bool { return path.Ext(name) == ".promisor" })
	paths = slices.DeleteFunc(all, func(name string) bool {
		return path.Ext(name) != ".idx" || !p.willExist(strings.TrimSuffix(name, ".idx")+".pack")
	})
	return paths, !isPartial && !p.willExist(path.Join(g.path, "objects/info/alternates"))
}

// subtractPacked deletes from objects those that a pack index lists.
func (p *plan) subtractPacked(pack string, objects map[string]bool) {
	if len(objects) == 0 {
		return
	}
	open := p.openCurrent
	if e := p.entries[pack]; e != nil && e.isPlanned {
		open = p.openBefore
	}
	index, err := open(pack)
	if err != nil {
		return
	}
	defer index.Close() //nolint:errcheck // only read
	for object := range objects {
		if gitrepo.PackHolds(index, object) {
			delete(objects, object)
		}
	}
}
