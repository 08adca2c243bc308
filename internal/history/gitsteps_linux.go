package history

import (
	"fmt"
	"path"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// gitSteps summarises a git directory in at most two steps: one for the objects that are restored, and one for all its members.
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
		member := g.members[failed]
		step.Reason = fmt.Sprintf("only part of it is back, until the next undo; %s: %s", quote.Single(g.relativePath(member.path)), member.skipReason)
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
