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
	doubtful []*entry
}

const (
	changedSince  = "someone else has changed it since; --force overrides that"
	changedDuring = "someone else changed it during the session, so their version stays, with the session's earlier changes; --force overrides that"
)

func (s *Snapshot) plan(paths []string) *plan {
	s.survey()
	p := &plan{Snapshot: s, force: s.view.PastOthers}
	for _, g := range s.gitDirs {
		p.prepareGitDir(g)
	}
	p.choose(paths)
	for _, e := range s.sorted {
		if e.isChosen && e.isChanged {
			p.include(e)
		}
	}
	for _, e := range s.sorted {
		p.check(e)
	}
	p.settle()
	for _, g := range s.gitDirs {
		p.checkGitDir(g)
		p.nameOthersCommit(g)
		p.readHeads(g)
	}
	p.settle()
	return p
}

// choose adds what must go with the paths: the other end of a rename, since undoing
// either alone would lose the file or double it, and the rest of a git directory.
func (p *plan) choose(paths []string) {
	var queue []*entry
	add := func(entries ...*entry) {
		for _, e := range entries {
			if !e.isChosen {
				e.isChosen = true
				queue = append(queue, e)
			}
		}
	}
	for _, e := range p.sorted {
		if len(paths) == 0 {
			e.isChosen = true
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
		for _, o := range []*object{e.was, e.holds} {
			if o == nil || followed[o] || o.home() != nil {
				continue
			}
			followed[o] = true
			add(o.names...)
			add(o.holders...)
			if o.was.isDir() && o.holders != nil {
				add(p.beneath(o.names[0].path)...)
				add(p.beneath(o.holders[0].path)...)
			}
		}
	}
}

// include plans to put a path back, with the folders that it needs.
func (p *plan) include(e *entry) {
	if e.isTodo || e.reason != "" {
		return
	}
	e.isTodo = true
	if dir := e.parent; e.was != nil && dir != nil && !dir.isDirNow() && dir.wasDir() {
		p.include(dir)
	}
}

func (p *plan) check(e *entry) {
	if !e.isTodo {
		return
	}
	if why := p.obstacle(e); why != "" {
		p.leaveOut(e, why)
	}
}

// leaveOut takes a path out of the plan. A git directory's member takes all the others with it.
func (p *plan) leaveOut(e *entry, why string) {
	p.drop(e, why)
	g := e.git
	if g == nil || e.isGitObject || g.reason != "" {
		return
	}
	g.reason = why
	if e.path != g.path {
		g.reason = quote.Single(g.name(e.path)) + ": " + why
	}
	for _, member := range g.members {
		if member.isTodo {
			p.drop(member, why)
		}
	}
}

func (p *plan) drop(e *entry, why string) {
	e.isTodo = false
	e.reason = why
	p.doubtful = append(p.doubtful, e.children...)
	if e.parent != nil {
		p.doubtful = append(p.doubtful, e.parent)
	}
	for _, o := range []*object{e.was, e.holds} {
		if o != nil {
			p.doubtful = append(p.doubtful, o.names...)
			p.doubtful = append(p.doubtful, o.holders...)
		}
	}
}

// settle leaves out whatever depends on something that was left out.
func (p *plan) settle() {
	for len(p.doubtful) > 0 {
		last := len(p.doubtful) - 1
		e := p.doubtful[last]
		p.doubtful = p.doubtful[:last]
		p.check(e)
	}
}

// obstacle says why a path cannot be put back, given the rest of the plan.
func (p *plan) obstacle(e *entry) string {
	switch o := e.was; {
	case e.unseen != nil:
		return "it cannot be looked at: " + e.unseen.Error()
	case e.isForeign && !p.force:
		return changedSince
	case o != nil && o.whyMissing() != "":
		return "its earlier content was not kept: " + o.whyMissing()
	case o != nil && !p.willHaveFolder(e):
		return "its folder is gone"
	case o != nil && o.isReused && !e.staysInPlace() && p.source(o) == nil:
		return "it is now " + quote.Single(o.holders[0].path) + ", which is left alone"
	case e.now == nil:
		return ""
	}
	return p.whyKeep(e)
}

func (p *plan) willHaveFolder(e *entry) bool {
	switch dir := e.parent; {
	case dir == nil:
		path, _ := vfs.Split(e.path)
		attr, err := p.tree.Stat(path)
		return err == nil && attr.IsDir()
	case dir.isTodo:
		return dir.wasDir()
	default:
		return dir.isDirNow()
	}
}

// source is the path from which a reused file gets its earlier names back.
func (p *plan) source(o *object) *entry {
	if home := o.home(); home != nil {
		// A home that someone else has been at will do only if all they did was to put it back.
		if home.reason == "" && (p.force || !home.isForeign || !home.isChanged && !home.isPassive()) {
			return home
		}
		return nil
	}
	// An interrupted undo may have set it aside already.
	i := slices.IndexFunc(o.holders, func(e *entry) bool { return within(e.path, vfs.OwnFolder) })
	if i < 0 {
		i = slices.IndexFunc(o.holders, func(e *entry) bool { return e.isTodo })
	}
	if i < 0 {
		return nil
	}
	return o.holders[i]
}

// isWanted reports whether any of a file's earlier names is to be restored.
func (o *object) isWanted() bool {
	return slices.ContainsFunc(o.names, func(name *entry) bool { return name.isTodo })
}

// whyKeep says why what is at a path now must not go.
func (p *plan) whyKeep(e *entry) string {
	o := e.holds
	switch {
	case e.now.isDir() && !e.staysInPlace():
		return p.whyNotEmpty(e)
	case o != nil && (o.isOnlyInPlace() || o.isOthers) && o.home() == nil && !o.isWanted():
		return "it is all that is left of " + quote.Single(o.names[0].path)
	case e.left != nil && e.left.isDisplaced && e.left.names == nil:
		return "someone else has put another file where it came from; --force overrides that"
	case p.force || !e.now.isRegular() || o != nil && o.isOnlyInPlace():
		return ""
	}
	if err := p.metadata.checkFileSize(e.now.Size); err != nil {
		return irreversible(err.Error())
	}
	return ""
}

func irreversible(why string) string {
	return "this undo could not be undone, as " + why + "; --force overrides that"
}

func (p *plan) whyNotEmpty(e *entry) (why string) {
	err := p.tree.ReadDir(e.path, func(found vfs.Entry) bool {
		if child := p.entries[vfs.Join(e.path, found.Name)]; child == nil || !child.isTodo || child.was != nil {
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
func (p *plan) steps(skip func(*entry) bool) iter.Seq[Step] {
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

func (p *plan) appendSteps(steps []Step, e *entry) []Step {
	switch {
	case e.git != nil && (!e.isGitObject || e.reason == ""):
		return steps // gitSteps speaks for it
	case e.reason != "":
		return append(steps, Step{Path: e.path, IsDir: e.isDirNow(), Reason: e.reason, Failed: e.hasFailed})
	case !e.isTodo || within(e.path, vfs.OwnFolder):
	case e.was == nil:
		steps = append(steps, Step{Path: e.path, IsDir: e.isDirNow(), Action: Remove})
	default:
		steps = append(steps, Step{Path: e.path, IsDir: e.wasDir(), Action: Restore})
	}
	if e.isShared && e.isChosen && !p.force {
		steps = append(steps, Step{Path: e.path, Reason: changedDuring})
	}
	return steps
}

// Plan says what Undo would do, and changes nothing.
func (s *Snapshot) Plan(paths []string) iter.Seq[Step] {
	p := s.plan(paths)
	moves := p.findFolderMoves()
	isExplained := map[*entry]bool{}
	for _, m := range moves {
		p.markExplained(m, isExplained)
	}
	return afterMoves(moves, p.steps(func(e *entry) bool { return isExplained[e] }))
}
