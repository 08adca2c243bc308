package history

import (
	"iter"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// plan is which paths an undo puts back, and why it leaves others alone.
type plan struct {
	*Snapshot
	force bool
	// doubtful depend on a path that has just been left out.
	toRecheck []*pathEntry
}

const (
	reasonChangedSince  = "someone else has changed it since; --force overrides that"
	reasonChangedDuring = "someone else changed it during the session, so their version stays, with the session's earlier changes; --force overrides that"
)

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

// choose adds what must go with the paths: the other end of a rename, since undoing
// either alone would lose the file or double it, and the rest of a git directory.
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
		} else if among(e.path, paths) || within(e.path, vfs.OwnFolder) {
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

func (p *plan) check(e *pathEntry) {
	if !e.isPlanned {
		return
	}
	if why := p.findObstacle(e); why != "" {
		p.skip(e, why)
	}
}

// leaveOut takes a path out of the plan. A git directory's member takes all the others with it.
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

// settle leaves out whatever depends on something that was left out.
func (p *plan) recheck() {
	for len(p.toRecheck) > 0 {
		last := len(p.toRecheck) - 1
		e := p.toRecheck[last]
		p.toRecheck = p.toRecheck[:last]
		p.check(e)
	}
}

// obstacle says why a path cannot be put back, given the rest of the plan.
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

// source is the path from which a reused file gets its earlier names back.
func (p *plan) sourcePath(f *fileRecord) *pathEntry {
	if home := f.originalPathInUse(); home != nil {
		// A home that someone else has been at will do only if all they did was to put it back.
		if home.skipReason == "" && (p.force || !home.changedByOthers || !home.isChanged && !home.isUntouched()) {
			return home
		}
		return nil
	}
	// An interrupted undo may have set it aside already.
	i := slices.IndexFunc(f.currentPaths, func(e *pathEntry) bool { return within(e.path, vfs.OwnFolder) })
	if i < 0 {
		i = slices.IndexFunc(f.currentPaths, func(e *pathEntry) bool { return e.isPlanned })
	}
	if i < 0 {
		return nil
	}
	return f.currentPaths[i]
}

// isWanted reports whether any of a file's earlier names is to be restored.
func (f *fileRecord) hasPlannedPath() bool {
	return slices.ContainsFunc(f.originalPaths, func(name *pathEntry) bool { return name.isPlanned })
}

// whyKeep says why what is at a path now must not go.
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

// steps gives the plan, and after the undo how it went. It leaves out the entries for which skip is true.
func (p *plan) steps(skip func(*pathEntry) bool) iter.Seq[Step] {
	return func(yield func(Step) bool) {
		var steps []Step
		for _, e := range p.sorted {
			if !skip(e) {
				steps = p.appendSteps(steps[:0], e)
				if !yieldAll(steps, yield) {
					return
				}
			}
		}
		for _, g := range p.gitDirs {
			if top := p.entries[g.path]; (top == nil || !skip(top)) && !yieldAll(p.gitSteps(g), yield) {
				return
			}
		}
	}
}

func yieldAll(steps []Step, yield func(Step) bool) bool {
	return !slices.ContainsFunc(steps, func(step Step) bool { return !yield(step) })
}

func (p *plan) appendSteps(steps []Step, e *pathEntry) []Step {
	switch {
	case e.git != nil && (!e.isGitObject || e.skipReason == ""):
		return steps // gitSteps speaks for it
	case e.skipReason != "":
		return append(steps, Step{Path: e.path, IsDir: e.isDirNow(), Reason: e.skipReason, Failed: e.hasFailed})
	case !e.isPlanned || within(e.path, vfs.OwnFolder):
	case e.before == nil:
		steps = append(steps, Step{Path: e.path, IsDir: e.isDirNow(), Action: Remove})
	default:
		steps = append(steps, Step{Path: e.path, IsDir: e.wasDir(), Action: Restore})
	}
	if e.editedByBoth && e.isSelected && !p.force {
		steps = append(steps, Step{Path: e.path, Reason: reasonChangedDuring})
	}
	return steps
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
