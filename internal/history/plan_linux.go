package history

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// plan is which paths an undo puts back, and why it leaves others alone.
type plan struct {
	*Past
	force bool
	// chosen were asked for, or go with those that were. todo are those of them that will be changed.
	chosen, todo map[*entry]bool
	reasons      map[*entry]string
	// doubtful depend on a path that has just been left out.
	doubtful []*entry
}

const changedSince = "someone else has changed it since; --force overrides that"

func (p *Past) plan(paths []string, force bool) *plan {
	p.survey()
	n := &plan{Past: p, force: force, chosen: map[*entry]bool{}, todo: map[*entry]bool{}, reasons: map[*entry]string{}}
	n.choose(paths)
	for _, e := range p.sorted {
		if n.chosen[e] && e.changed {
			n.include(e)
		}
	}
	for _, e := range p.sorted {
		if n.todo[e] {
			n.check(e)
		}
	}
	n.settle()
	return n
}

// choose takes both ends of a rename together, as undoing either alone would lose the file or double it.
func (n *plan) choose(paths []string) {
	var queue []*entry
	for _, e := range n.sorted {
		if among(e.path, paths) || within(e.path, vfs.OwnFolder) {
			queue = append(queue, e)
		}
	}
	followed := map[*object]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		n.chosen[queue[0]] = true
		for _, o := range []*object{queue[0].was, queue[0].holds} {
			if o != nil && !followed[o] && o.home() == nil {
				followed[o] = true
				queue = append(append(queue, o.names...), o.holders...)
			}
		}
	}
}

// home is a name that the file has had all along, or has again.
func (o *object) home() *entry {
	if i := slices.IndexFunc(o.holders, func(e *entry) bool { return e.was == o }); i >= 0 {
		return o.holders[i]
	}
	return nil
}

// include plans to put a path back, with the folders that it needs.
func (n *plan) include(e *entry) {
	if n.todo[e] || n.reasons[e] != "" {
		return
	}
	n.todo[e] = true
	if dir := e.parent; e.was != nil && dir != nil && !dir.isDirNow() && dir.was != nil && dir.was.was.isDir() {
		n.include(dir)
	}
}

func (e *entry) isDirNow() bool { return e.now != nil && e.now.isDir() }

// stays reports whether what is at the path is put right where it is.
func (e *entry) stays() bool {
	if e.was == nil || e.now == nil {
		return false
	}
	return e.was.was.isDir() && e.now.isDir() || e.holds == e.was && e.was.reused
}

func (n *plan) check(e *entry) {
	if why := n.obstacle(e); why != "" {
		n.leaveOut(e, why)
	}
}

func (n *plan) leaveOut(e *entry, why string) {
	delete(n.todo, e)
	n.reasons[e] = why
	n.doubtful = append(n.doubtful, e.children...)
	if e.parent != nil {
		n.doubtful = append(n.doubtful, e.parent)
	}
	for _, o := range []*object{e.was, e.holds} {
		if o != nil {
			n.doubtful = append(append(n.doubtful, o.names...), o.holders...)
		}
	}
}

// settle leaves out whatever depends on something that was left out.
func (n *plan) settle() {
	for len(n.doubtful) > 0 {
		e := n.doubtful[len(n.doubtful)-1]
		if n.doubtful = n.doubtful[:len(n.doubtful)-1]; n.todo[e] {
			n.check(e)
		}
	}
}

// obstacle says why a path cannot be put back, given the rest of the plan.
func (n *plan) obstacle(e *entry) string {
	switch o := e.was; {
	case e.unseen != nil:
		return "it cannot be looked at: " + e.unseen.Error()
	case e.foreign && !n.force:
		return changedSince
	case o != nil && o.missing() != "":
		return "its earlier content was not kept: " + o.missing()
	case o != nil && !n.willHaveFolder(e):
		return "its folder is gone"
	case o != nil && o.reused && !e.stays() && n.source(o) == nil:
		return "it is now " + quote.Single(o.holders[0].path) + ", which is left alone"
	case e.now == nil:
		return ""
	}
	return n.whyKeep(e)
}

func (n *plan) willHaveFolder(e *entry) bool {
	switch dir := e.parent; {
	case dir == nil:
		path, _ := vfs.Split(e.path)
		attr, err := n.tree.Stat(path)
		return err == nil && attr.IsDir()
	case n.todo[dir]:
		return dir.was != nil && dir.was.was.isDir()
	default:
		return dir.isDirNow()
	}
}

// source is the path from which a reused file gets its earlier names back. A home that someone
// else has been at will do only if all they did was to put it back.
func (n *plan) source(o *object) *entry {
	if home := o.home(); home != nil && n.reasons[home] == "" && (n.force || !home.foreign || !home.changed && !home.passive()) {
		return home
	} else if i := slices.IndexFunc(o.holders, func(e *entry) bool { return within(e.path, vfs.OwnFolder) }); home == nil && i >= 0 {
		return o.holders[i] // an interrupted undo has set it aside already
	} else if i := slices.IndexFunc(o.holders, func(e *entry) bool { return n.todo[e] }); home == nil && i >= 0 {
		return o.holders[i]
	}
	return nil
}

// wanted reports whether any of a file's earlier names is to be restored.
func (n *plan) wanted(o *object) bool {
	return slices.ContainsFunc(o.names, func(name *entry) bool { return n.todo[name] })
}

// whyKeep says why what is at a path now must not go.
func (n *plan) whyKeep(e *entry) string {
	o := e.holds
	switch {
	case e.now.isDir() && !e.stays():
		return n.whyNotEmpty(e)
	case o != nil && o.lazy() && o.home() == nil && !n.wanted(o):
		return "it is all that is left of " + quote.Single(o.names[0].path)
	case n.force || !e.now.isRegular() || e.now.Size <= n.about.MaxFileSize || o != nil && o.lazy():
		return ""
	}
	return irreversible(tooLarge(e.now.Size, n.about.Limits).Error())
}

func irreversible(why string) string {
	return "this undo could not be undone, as " + why + "; --force overrides that"
}

func (n *plan) whyNotEmpty(e *entry) (why string) {
	err := n.tree.ReadDir(e.path, func(found vfs.Entry) bool {
		if child := n.entries[vfs.Join(e.path, found.Name)]; !n.todo[child] {
			why = "it holds " + quote.Single(found.Name) + ", which is left alone"
		}
		return why == ""
	})
	if err != nil {
		return "it cannot be listed: " + err.Error()
	}
	return why
}

func (n *plan) steps() (steps []Step) {
	for _, e := range n.sorted {
		step := Step{Path: e.path, Reason: n.reasons[e], IsDir: e.isDirNow()}
		switch {
		case step.Reason != "":
		case !n.todo[e] || within(e.path, vfs.OwnFolder):
			continue
		case e.was == nil:
			step.Action = "remove"
		default:
			step.Action, step.IsDir = "restore", e.was.was.isDir()
		}
		steps = append(steps, step)
	}
	return steps
}

// Plan says what Undo would do, and changes nothing.
func (p *Past) Plan(paths []string, force bool) []Step { return p.plan(paths, force).steps() }
