package history

import (
	"iter"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// plan decides which paths an undo restores, and why it skips the others.
type plan struct {
	*Snapshot
	force bool
	// toRecheck are the entries that depend on a path which has just been skipped.
	toRecheck []*pathEntry
}

const (
	reasonChangedSince  = "someone else has changed it since; --force overrides that"
	reasonChangedDuring = "someone else changed it during the session, so their version stays, with the session's earlier changes; --force overrides that"
)

// newPlan scans the tree, and plans the undo of paths, or of everything if there are none.
func (s *Snapshot) newPlan(paths []string) *plan {
	s.scan()
	p := &plan{Snapshot: s, force: s.view.OverrideOthers}
	for _, g := range s.gitDirs {
		p.prepareGitDir(g)
	}
	p.selectPaths(paths)
	for _, e := range s.sorted {
		if e.isSelected && e.isChanged {
			p.include(e)
		}
	}
	for _, e := range s.sorted {
		p.check(e)
	}
	p.recheck()
	for _, g := range s.gitDirs {
		p.checkGitDir(g)
		p.explainOthersCommit(g)
		p.readHeads(g)
	}
	p.recheck()
	return p
}

// selectPaths selects the entries at or beneath paths, and those that must be undone with them: the rest of a git directory, and
// the other end of a rename. Undoing one end alone would lose the file or duplicate it.
func (p *plan) selectPaths(paths []string) {
	var queue []*pathEntry
	add := func(entries ...*pathEntry) {
		for _, e := range entries {
			if !e.isSelected {
				e.isSelected = true
				queue = append(queue, e)
			}
		}
	}
	for _, e := range p.sorted {
		if len(paths) == 0 {
			e.isSelected = true
		} else if isSelectedBy(e.path, paths) || hostpath.Within(e.path, vfs.OwnFolder) {
			add(e)
		}
	}
	followed := map[any]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		e := queue[0]
		if e.git != nil && !followed[e.git] {
			followed[e.git] = true
			add(e.git.members...)
			add(e.git.objects...)
		}
		for _, f := range []*fileRecord{e.before, e.currentFile} {
			if f == nil || followed[f] || f.originalPathInUse() != nil {
				continue
			}
			followed[f] = true
			add(f.originalPaths...)
			add(f.currentPaths...)
			if f.initial.isDir() && f.currentPaths != nil {
				add(p.descendants(f.originalPaths[0].path)...)
				add(p.descendants(f.currentPaths[0].path)...)
			}
		}
	}
}

// include plans to put a path back, with the folders that it needs.
func (p *plan) include(e *pathEntry) {
	if e.isPlanned || e.skipReason != "" {
		return
	}
	e.isPlanned = true
	if dir := e.parent; e.before != nil && dir != nil && !dir.isDirNow() && dir.wasDir() {
		p.include(dir)
	}
}

// check skips a planned path if it cannot be restored.
func (p *plan) check(e *pathEntry) {
	if !e.isPlanned {
		return
	}
	if why := p.findObstacle(e); why != "" {
		p.skip(e, why)
	}
}

// skip takes a path out of the plan. Skipping one member of a git directory skips all its members.
func (p *plan) skip(e *pathEntry, why string) {
	p.skipOne(e, why)
	g := e.git
	if g == nil || e.isGitObject || g.reason != "" {
		return
	}
	g.reason = why
	if e.path != g.path {
		g.reason = quote.Single(g.relativePath(e.path)) + ": " + why
	}
	for _, member := range g.members {
		if member.isPlanned {
			p.skipOne(member, why)
		}
	}
}

func (p *plan) skipOne(e *pathEntry, why string) {
	e.isPlanned = false
	e.skipReason = why
	p.toRecheck = append(p.toRecheck, e.children...)
	if e.parent != nil {
		p.toRecheck = append(p.toRecheck, e.parent)
	}
	for _, f := range []*fileRecord{e.before, e.currentFile} {
		if f != nil {
			p.toRecheck = append(p.toRecheck, f.originalPaths...)
			p.toRecheck = append(p.toRecheck, f.currentPaths...)
		}
	}
}

// recheck skips every path that depends on a skipped one, until nothing more changes.
func (p *plan) recheck() {
	for len(p.toRecheck) > 0 {
		last := len(p.toRecheck) - 1
		e := p.toRecheck[last]
		p.toRecheck = p.toRecheck[:last]
		p.check(e)
	}
}

// findObstacle says why a path cannot be restored, given the rest of the plan. It returns "" if the path can be.
func (p *plan) findObstacle(e *pathEntry) string {
	switch f := e.before; {
	case e.statErr != nil:
		return "it cannot be looked at: " + e.statErr.Error()
	case e.changedByOthers && !p.force:
		return reasonChangedSince
	case f != nil && f.missingContentReason() != "":
		return "its earlier content was not kept: " + f.missingContentReason()
	case f != nil && !p.willHaveFolder(e):
		return "its folder is gone"
	case f != nil && f.reusesInode && !e.staysInPlace() && p.sourcePath(f) == nil:
		return "it is now " + quote.Single(f.currentPaths[0].path) + ", which is left alone"
	case e.current == nil:
		return ""
	}
	return p.reasonToKeep(e)
}

// willHaveFolder reports whether e's parent will be a folder after the undo.
func (p *plan) willHaveFolder(e *pathEntry) bool {
	switch dir := e.parent; {
	case dir == nil:
		path, _ := vfs.Split(e.path)
		attr, err := p.tree.Stat(path)
		return err == nil && attr.IsDir()
	case dir.isPlanned:
		return dir.wasDir()
	default:
		return dir.isDirNow()
	}
}

// sourcePath returns the present path of a reused file from which undo restores its earlier names, or nil if no path can be used.
func (p *plan) sourcePath(f *fileRecord) *pathEntry {
	if original := f.originalPathInUse(); original != nil {
		// A path that someone else has changed is usable only if all they did was to restore it.
		wasRestored := !original.isChanged && !original.isUntouched()
		if original.skipReason == "" && (p.force || !original.changedByOthers || wasRestored) {
			return original
		}
		return nil
	}
	// An interrupted undo may have set it aside already.
	i := slices.IndexFunc(f.currentPaths, func(e *pathEntry) bool { return hostpath.Within(e.path, vfs.OwnFolder) })
	if i < 0 {
		i = slices.IndexFunc(f.currentPaths, func(e *pathEntry) bool { return e.isPlanned })
	}
	if i < 0 {
		return nil
	}
	return f.currentPaths[i]
}

// hasPlannedPath reports whether the plan restores any of the file's earlier names.
func (f *fileRecord) hasPlannedPath() bool {
	return slices.ContainsFunc(f.originalPaths, func(name *pathEntry) bool { return name.isPlanned })
}

// reasonToKeep says why undo must not remove or overwrite what is at the path now. It returns "" if undo may.
func (p *plan) reasonToKeep(e *pathEntry) string {
	f := e.currentFile
	switch {
	case e.current.isDir() && !e.staysInPlace():
		return p.reasonNotEmpty(e)
	case f != nil && (f.lacksBackup() || f.writtenByOthers) && f.originalPathInUse() == nil && !f.hasPlannedPath():
		return "it is all that is left of " + quote.Single(f.originalPaths[0].path)
	case e.after != nil && e.after.lostPathToOthers && e.after.originalPaths == nil:
		return "someone else has put another file where it came from; --force overrides that"
	case p.force || !e.current.isRegular() || f != nil && f.lacksBackup():
		return ""
	}
	if err := p.metadata.checkFileSize(e.current.Size); err != nil {
		return irreversibleReason(err.Error())
	}
	return ""
}

func irreversibleReason(why string) string {
	return "this undo could not be undone, as " + why + "; --force overrides that"
}

// reasonNotEmpty says why a folder will not be empty after the planned removals. It returns "" if it will be.
func (p *plan) reasonNotEmpty(e *pathEntry) (why string) {
	err := p.tree.ReadDir(e.path, func(found vfs.Entry) bool {
		if child := p.entries[vfs.Join(e.path, found.Name)]; child == nil || !child.isPlanned || child.before != nil {
			why = "it holds " + quote.Single(found.Name) + ", which is left alone"
		}
		return why == ""
	})
	if err != nil {
		return "it cannot be listed: " + err.Error()
	}
	return why
}

// Plan says what Undo would do, and changes nothing.
func (s *Snapshot) Plan(paths []string) iter.Seq[Step] {
	p := s.newPlan(paths)
	moves := p.findFolderMoves()
	restoredByMove := map[*pathEntry]bool{}
	for _, m := range moves {
		p.markRestoredByMove(m, restoredByMove)
	}
	return prependMoveSteps(moves, p.steps(func(e *pathEntry) bool { return restoredByMove[e] }))
}
