package history

import (
	"iter"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// Undo plans its steps after it has moved folders back, so they refer to a tree that the user never sees. The report must refer to
// the tree as it was before the undo.

// movedFolders is what an undo did before it planned its other steps.
type movedFolders struct {
	// moves are in the order in which they were made.
	moves []folderMove
	// wasInPlace has the paths that needed no restoring before the first move.
	wasInPlace map[string]bool
}

// pathsInPlace returns the paths that have their earlier file, and that the plan does not change.
func (p *plan) pathsInPlace() map[string]bool {
	isInPlace := map[string]bool{}
	for _, e := range p.sorted {
		if e.before != nil && !e.isChanged && !e.isPlanned {
			isInPlace[e.path] = true
		}
	}
	return isInPlace
}

// pathBeforeMoves returns the path at which the file that is now at name was before the moves.
func (m movedFolders) pathBeforeMoves(name string) string {
	for _, move := range slices.Backward(m.moves) {
		if hostpath.Within(name, move.to) {
			name = move.from + name[len(move.to):]
		} else if hostpath.Within(name, move.from) {
			name = move.to + name[len(move.from):]
		}
	}
	return name
}

// visibleSteps yields the plan's steps as the user sees them. A removal names the path that the file had before the moves. A step
// that only makes up for a move is omitted.
func (p *plan) visibleSteps(moved movedFolders) iter.Seq[Step] {
	return func(yield func(Step) bool) {
		for step := range p.steps(func(*pathEntry) bool { return false }) {
			isVisible := true
			switch {
			case step.Action == Restore && step.Note == "": // a step with a note stands for a whole git directory
				isVisible = !moved.wasInPlace[step.Path]
			case step.Action == Remove && len(moved.moves) > 0:
				step.Path = moved.pathBeforeMoves(step.Path)
				e := p.entries[step.Path]
				isVisible = e == nil || e.before == nil // otherwise the path gets its earlier file, and does not disappear
			}
			if isVisible && !yield(step) {
				return
			}
		}
	}
}

// prependMoveSteps yields a step for each move, and then the rest.
func prependMoveSteps(moves []folderMove, rest iter.Seq[Step]) iter.Seq[Step] {
	return func(yield func(Step) bool) {
		for _, m := range moves {
			if !yield(Step{Path: m.to, IsDir: true, Action: Restore, Note: "moved back from " + quote.Name(m.from+"/")}) {
				return
			}
		}
		rest(yield)
	}
}
