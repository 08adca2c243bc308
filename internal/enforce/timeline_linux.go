package enforce

import (
	"errors"
	"regexp"

	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history/timeline"
)

// ErrNoHistory is the answer to a checkpoint in a session that keeps none.
var ErrNoHistory = errors.New("this session runs with --history=off, so there is nothing to go back to")

// Checkpoint makes the changes that follow undoable by themselves. It gives the checkpoint as it was recorded.
func (e *Enforcer) Checkpoint(c timeline.Checkpoint) (timeline.Checkpoint, error) {
	if e.options.History == nil {
		return c, ErrNoHistory
	}
	enforcers := []*Enforcer{e}
	if secondary := e.secondary.Load(); secondary != nil {
		enforcers = append(enforcers, secondary)
	}
	c, err := e.checkpointAll(enforcers, c)
	if err != nil {
		return c, err
	}
	for _, each := range enforcers {
		each.renewPassthroughWriters()
	}
	return c, nil
}

func (e *Enforcer) checkpointAll(enforcers []*Enforcer, c timeline.Checkpoint) (timeline.Checkpoint, error) {
	hasChanges := e.hasNewHolds.Swap(false)
	for _, each := range enforcers {
		each.names.Lock()
		defer each.names.Unlock()
		hasChanges = hasChanges || each.options.History.HasChanges()
	}
	c, err := e.options.Timeline.AddCheckpoint(c, hasChanges)
	if err != nil {
		return c, err
	}
	for _, each := range enforcers {
		each.options.History.Checkpoint(c.Number)
	}
	e.checkpoint.Store(int64(c.Number))
	return c, nil
}

// renewPassthroughWriters has history keep the files that the kernel writes by itself. Any other file is kept at its next write.
func (e *Enforcer) renewPassthroughWriters() {
	for _, f := range e.passthrough.allWriters() {
		f.historyMu.Lock()
		if f.history != nil {
			_ = f.renewHistory(f.opener, authz.Write) // a failure has been logged, and such writes cannot be stopped
		}
		f.historyMu.Unlock()
		e.Finish(f.opener.Request)
	}
}

// headReflog matches the reflog of a repository's HEAD, or of a worktree's, and captures the git directory.
var headReflog = regexp.MustCompile(`^(.*?\.git(?:/modules/.+?)?|\.\./.+?)(?:/worktrees/[^/]+)?/logs/HEAD$`)

// noteCommits adds to the timeline the commits in data, if git is appending that to a reflog.
func (f *File) noteCommits(data []byte) {
	const longestLine = 64 << 10
	if !f.mayBeReflog || len(data) > longestLine {
		return
	}
	root := f.enforcer.root
	match := headReflog.FindStringSubmatch(f.enforcer.fromRoot(f.Name().Path))
	if match == nil || root.options.Timeline == nil {
		return
	}
	for _, commit := range gitrepo.CommitsIn(data) {
		root.options.Timeline.AddCommit(timeline.Commit{GitDir: quote.Text(match[1]), ID: commit.ID, Subject: quote.Text(commit.Subject)})
	}
}
