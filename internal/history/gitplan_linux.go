package history

import (
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// maxGitFile bounds a ref, a reflog or packed-refs that is read.
const maxGitFile = 256 << 20

// prepareGitDir sets aside what is no change to a repository, whoever made it.
func (p *plan) prepareGitDir(g *gitDir) {
	for _, e := range g.objects {
		e.isChanged = e.needsObjectRestored()
		e.changedByOthers = false
		e.editedByBoth = false
	}
	hasChanges := false
	for _, e := range g.members {
		isRefreshed := false
		switch {
		case path.Base(e.path) == "FETCH_HEAD" && !g.ownsObjects && (e.changedByOthers || e.editedByBoth):
			// Editors fetch in the background, and nothing depends on this file.
			e.isChanged = false
			e.editedByBoth = false
		case !g.ownsObjects && p.describesObjects(g, e):
			e.isChanged = false
			e.editedByBoth = false
		case mayBeIndex(e.path) && e.isChanged && e.current != nil:
			isRefreshed = p.classifyIndex(g, e)
		}
		hasChanges = hasChanges || e.isChanged && !isRefreshed
	}
	for _, e := range g.members {
		e.isChanged = e.isChanged && hasChanges
	}
}

// judgeIndex clears isForeign if someone else has only refreshed an index. It reports whether its entries are still the earlier ones.
func (p *plan) classifyIndex(g *gitDir, e *pathEntry) (isRefreshed bool) {
	now, isIndex := readIndexEntries(p.openCurrent(e.path))
	if !isIndex {
		return false
	}
	before, existed := readIndexEntries(p.openBefore(e.path))
	isRefreshed = existed && slices.Equal(before, now)
	switch {
	case !e.changedByOthers:
	case isRefreshed || e.matchesUndoIndex(gitrepo.Digest(now)):
		e.changedByOthers = false
	case e.after != nil && e.after.indexDigest != "":
		e.changedByOthers = gitrepo.Digest(now) != e.after.indexDigest
	case p.metadata.V == 1:
		e.changedByOthers = !p.isAllSessionsWork(g, before, now)
	}
	return isRefreshed
}

func readIndexEntries(file *os.File, err error) ([]gitrepo.Staged, bool) {
	if err != nil {
		return nil, false
	}
	defer file.Close() //nolint:errcheck // only read
	return gitrepo.ReadStaged(file)
}

// isAllSessionsWork stands in for the digest that version 1 lacks. The session must have written
// each object that is newly staged, and removed each file that no longer is.
func (p *plan) isAllSessionsWork(g *gitDir, before, now []gitrepo.Staged) bool {
	earlier := map[string]gitrepo.Staged{}
	for _, s := range before {
		earlier[s.Path] = s
	}
	for _, s := range now {
		if earlier[s.Path] != s && p.entries[g.loosePath(s.Object)] == nil {
			return false
		}
		delete(earlier, s.Path)
	}
	for name := range earlier {
		if e := p.entries[path.Join(path.Dir(g.path), name)]; e == nil || e.after != nil {
			return false
		}
	}
	return true
}

func (g *gitDir) loosePath(object string) string {
	return path.Join(g.path, "objects", object[:min(2, len(object))], object[min(2, len(object)):])
}

// checkGitDir leaves all of a git directory's members alone if they cannot all go back to a sound state.
func (p *plan) checkGitDir(g *gitDir) {
	first := slices.IndexFunc(g.members, func(e *pathEntry) bool { return e.isPlanned })
	if first < 0 {
		return
	}
	for _, e := range g.members {
		if (e.editedByBoth || e.wasRemovedByOthers) && !p.force {
			p.skip(e, "someone else changed it during the session; --force overrides that")
			return
		}
	}
	if e, why := p.findUseByOthers(g); e != nil && !p.force {
		p.skip(e, why)
		g.reason = why + "; --force overrides that" // it is about no one file
		return
	}
	if e, object := p.findMissingObject(g); e != nil {
		p.skip(e, "it named the object "+object+", which is gone")
	}
}

// findMissingObject looks for a ref or an index that would be put back without its object, as after the person's git prune.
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
		// What the present version names is safe from gc, or was missing anyway.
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

// objectsNamedIn reads a git directory's file of that name, if it is one of those that keep objects from gc.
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
	case name == "HEAD" || name == "packed-refs" || within(name, "refs") || within(name, "logs"):
		for _, object := range gitrepo.ObjectsNamedIn(readAll(open())) {
			objects[object] = true
		}
	}
	return objects
}

func readAll(file *os.File, err error) []byte {
	if err != nil {
		return nil
	}
	defer file.Close() //nolint:errcheck // only read
	text, _ := io.ReadAll(io.LimitReader(file, maxGitFile))
	return text
}

// willExist reports whether a path is there now, or is to be put back.
func (p *plan) willExist(path string) bool {
	if e := p.entries[path]; e != nil {
		return e.current != nil || e.isPlanned
	}
	_, err := p.tree.Stat(path)
	return err == nil
}

// packIndexes lists those that there will be. isComplete is false if the repository also gets objects from elsewhere.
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

// dropPacked takes the objects that a pack holds out of a set.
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

// readHeads must come before anything is undone.
func (p *plan) readHeads(g *gitDir) {
	g.headBefore, g.headNow = p.resolveHead(g, p.headName(g))
}

// headName is the path of the root's own HEAD in a git directory.
func (p *plan) headName(g *gitDir) string {
	if g.path == "." && p.Head() != "" {
		return p.Head()
	}
	return "HEAD"
}

// resolveHead says where a HEAD file leads once the git directory has gone back, and where it leads now.
func (p *plan) resolveHead(g *gitDir, head string) (before, now string) {
	before = gitrepo.Head(head, func(name string) []byte { return readAll(p.openBefore(path.Join(g.path, name))) })
	now = gitrepo.Head(head, func(name string) []byte { return readAll(p.openCurrent(path.Join(g.path, name))) })
	return before, now
}

// gitSteps sums a git directory up in one step for its members, and one for the objects that are put back.
func (p *plan) gitSteps(g *gitDir) (steps []Step) {
	objects := 0
	for _, e := range g.objects {
		if e.isPlanned && !e.wasDir() {
			objects++
		}
	}
	if objects > 0 {
		note := quote.Count(objects, "file") + " of objects that the session removed"
		steps = append(steps, Step{Path: path.Join(g.path, "objects"), IsDir: true, Action: Restore, Note: note})
	}
	step := Step{Path: g.path, IsDir: true}
	failed := slices.IndexFunc(g.members, func(e *pathEntry) bool { return e.hasFailed })
	switch top := p.entries[g.path]; {
	case failed >= 0:
		step.Failed = true
		step.Reason = fmt.Sprintf("only part of it is back, until the next undo; %s: %s", quote.Single(g.relativePath(g.members[failed].path)), g.members[failed].skipReason)
	case g.reason != "":
		step.Reason = "none of it goes back" + g.describeUnmovedHead() + "; " + g.reason
	case !slices.ContainsFunc(g.members, func(e *pathEntry) bool { return e.isPlanned }):
		return steps
	case top != nil && !top.wasDir():
		step.Action = Remove
		step.Note = "all of it, as the session made it"
	default:
		step.Action = Restore
		step.Note = "all of it" + g.describeHeadMove()
	}
	return append(steps, step)
}

func (g *gitDir) describeHeadMove() string {
	switch {
	case g.headBefore == "":
		return ""
	case g.headNow == "":
		return ", and HEAD is " + g.headBefore + " again"
	case g.headNow == g.headBefore:
		return ", and HEAD stays " + g.headNow
	}
	return ", and HEAD moves from " + g.headNow + " back to " + g.headBefore
}

func (g *gitDir) describeUnmovedHead() string {
	switch {
	case g.headNow == "":
		return ""
	case g.headBefore == "" || g.headBefore == g.headNow:
		return ", and HEAD stays " + g.headNow
	}
	return ", and HEAD stays " + g.headNow + " (it was " + g.headBefore + ")"
}
