package history

import (
	"iter"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// steps yields the plan's steps, or after the undo their outcomes. It omits the entries for which skip returns true.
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
		return steps // gitSteps reports it
	case e.skipReason != "":
		return append(steps, Step{Path: e.path, IsDir: e.isDirNow(), Reason: e.skipReason, Failed: e.hasFailed})
	case !e.isPlanned || hostpath.Within(e.path, vfs.OwnFolder):
		// The path has no step of its own.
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
