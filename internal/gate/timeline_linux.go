package gate

import (
	"errors"
	"regexp"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history/timeline"
)

// ErrNoHistory is the answer to a checkpoint in a session that keeps none.
var ErrNoHistory = errors.New("this session runs with --history=off, so there is nothing to go back to")

// Checkpoint makes the changes that follow undoable by themselves. It gives the checkpoint as it was recorded.
func (g *Gate) Checkpoint(c timeline.Checkpoint) (timeline.Checkpoint, error) {
	if g.options.History == nil {
		return c, ErrNoHistory
	}
	gates := []*Gate{g}
	if annex := g.annex.Load(); annex != nil {
		gates = append(gates, annex)
	}
	c, err := g.checkpointAll(gates, c)
	if err != nil {
		return c, err
	}
	for _, each := range gates {
		each.renewUnseenWriters()
	}
	return c, nil
}

func (g *Gate) checkpointAll(gates []*Gate, c timeline.Checkpoint) (timeline.Checkpoint, error) {
	hasChanges := false
	for _, each := range gates {
		each.names.Lock()
		defer each.names.Unlock()
		hasChanges = hasChanges || each.options.History.HasChanges()
	}
	c, err := g.options.Timeline.AddCheckpoint(c, hasChanges)
	if err != nil {
		return c, err
	}
	for _, each := range gates {
		each.options.History.Checkpoint(c.Number)
	}
	return c, nil
}

// renewUnseenWriters keeps the files that the kernel writes by itself. Any other is kept at its next write.
func (g *Gate) renewUnseenWriters() {
	for _, h := range g.handles.borrowWriters() {
		h.recording.Lock()
		if h.isUnseen && h.history != nil {
			_ = h.renewHistory(h.opener, "write") // it has been logged, and such writes cannot be stopped
		}
		h.recording.Unlock()
		h.release()
	}
}

// headReflog matches the reflog of a repository's HEAD, or of a worktree's, and captures the git directory.
var headReflog = regexp.MustCompile(`^(.*?\.git(?:/modules/.+?)?|\.\./.+?)(?:/worktrees/[^/]+)?/logs/HEAD$`)

// noteCommits adds to the timeline the commits in data, if git is appending that to a reflog.
func (h *handle) noteCommits(data []byte) {
	const longestLine = 64 << 10
	if !h.mayBeReflog || len(data) > longestLine {
		return
	}
	root := h.gate.root()
	match := headReflog.FindStringSubmatch(h.gate.place(h.gate.handles.pathOf(h)))
	if match == nil || root.options.Timeline == nil {
		return
	}
	for _, commit := range gitrepo.CommitsIn(data) {
		root.options.Timeline.AddCommit(timeline.Commit{GitDir: quote.Text(match[1]), ID: commit.ID, Subject: quote.Text(commit.Subject)})
	}
}
