package review

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/history/timeline"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/action"
	"github.com/sandboxfs/sandboxfs/internal/tree"
)

// target is what a request is about: one session, from its start or from a checkpoint, and some or all of its paths.
type target struct {
	Request
	stateDir string
	session  sessionstore.Session
	// history is nil if the session has changed nothing.
	history *history.History
	// holds are the held changes that the session replaced, each with the checkpoint that it came after.
	holds    []hold.Earlier
	timeline timeline.Timeline
	since    timeline.Checkpoint
	// paths are the request's paths, relative to the root.
	paths        []string
	parts        []*part
	isIncomplete bool
}

// part is one tree of a target: the root, or a linked worktree's git directory.
type part struct {
	*history.Snapshot
	tree *tree.Tree
	// relativeDir is the tree's path relative to the root.
	relativeDir string
	// paths are the request's paths that lie in this tree, relative to it. None means the whole tree.
	paths []string
}

// findTarget chooses the session and the checkpoint for a request, and opens the session's history.
func findTarget(r Request) (t *target, err error) {
	t = &target{Request: r}
	t.session, err = chooseSession(r)
	if err != nil {
		return nil, err
	}
	t.stateDir, err = sessionstore.Path()
	if err != nil {
		return nil, err
	}
	t.history, err = openHistory(t.stateDir, t.session)
	if err != nil {
		return nil, err
	}
	t.timeline, err = timeline.Read(sessionstore.Folder(t.stateDir, t.session.ID))
	if err != nil {
		return nil, err
	}
	t.holds, err = heldChangesOf(t.stateDir, t.session)
	if err != nil {
		return nil, err
	}
	t.since, err = t.chooseCheckpoint()
	if err != nil {
		return nil, err
	}
	t.paths, err = PathsIn(t.session, r.Paths)
	if err != nil {
		return nil, err
	}
	if t.history == nil && len(t.holds) == 0 {
		r.Warn(fmt.Sprintf("session %s changed nothing; name another with --session, as 'sandboxfs status --all' lists them", t.session.ID))
	}
	return t, nil
}

// read opens the tree and the snapshot of each part that the request is about. Call close afterwards, even if read fails.
func (t *target) read(view history.View) error {
	view.Since = t.since.Number
	if t.history == nil {
		return nil
	}
	matched := make([]bool, len(t.paths))
	for _, stored := range t.history.Parts {
		p := &part{}
		p.relativeDir, _ = filepath.Rel(string(t.session.Root), stored.Dir()) // both are absolute
		if !p.selectPaths(t.paths, matched) {
			continue
		}
		var err error
		p.tree, err = action.OpenTree(t.stateDir, stored.Dir())
		if err != nil {
			return err
		}
		t.parts = append(t.parts, p)
		p.Snapshot, err = stored.Read(p.tree, view)
		if err != nil {
			return err
		}
		for _, warning := range p.Warnings {
			t.isIncomplete = true
			t.Warn(warning)
		}
		if view.OverrideOthers {
			for _, message := range p.OthersVersions(p.paths) {
				t.Warn(message)
			}
		}
	}
	return t.checkPaths(matched)
}

// selectPaths adds to p.paths the paths that lie in the part's tree, and marks them in matched. It reports whether the request is
// about this part.
func (p *part) selectPaths(paths []string, matched []bool) bool {
	for i, name := range paths {
		switch {
		case p.relativeDir == "." && filepath.IsLocal(name):
			p.paths = append(p.paths, name)
		case p.relativeDir != "." && (name == "." || name == ".git"):
			p.paths = append(p.paths, ".")
		case p.relativeDir != "." && within(name, p.relativeDir):
			p.paths = append(p.paths, path.Join(".", name[len(p.relativeDir):]))
		default:
			continue
		}
		matched[i] = true
	}
	return len(paths) == 0 || len(p.paths) > 0
}

// checkPaths catches a misspelt path, which would otherwise look like one with no changes.
func (t *target) checkPaths(matched []bool) error {
	for i, name := range t.paths {
		matched[i] = matched[i] || t.hasHoldAtOrBelow(name)
	}
	if i := slices.Index(matched, false); i >= 0 {
		return fmt.Errorf("%s is outside the session's root, %s; name a path in it", quote.Single(t.Paths[i]), quote.Single(string(t.session.Root)))
	}
	for _, p := range t.parts {
		for _, name := range p.paths {
			if _, err := p.tree.Stat(name); err != nil && !p.HasEntryAtOrBelow(name) && !t.hasHoldAtOrBelow(p.fromRoot(name)) {
				return fmt.Errorf("%s does not exist, and session %s did not change it; 'sandboxfs diff --stat' lists what it did",
					quote.Single(p.fromRoot(name)), t.session.ID)
			}
		}
	}
	return nil
}

func (p *part) fromRoot(name string) string { return path.Join(p.relativeDir, name) }

func (t *target) close() {
	for _, p := range t.parts {
		p.tree.Close()
	}
}

// changesOnlyInLog returns the changes that the log has and the journal lacks, because the journal could not be written.
func (t *target) changesOnlyInLog() (losses []audit.Record) {
	seen := map[quote.Text]bool{}
	for _, r := range irreversibleInLog(t.session, t.since.Time) {
		name := string(r.Path)
		isAsked := len(t.paths) == 0 || slices.ContainsFunc(t.paths, func(dir string) bool { return within(name, dir) })
		isInJournal := slices.ContainsFunc(t.parts, func(p *part) bool { return p.HasEntry(strings.TrimPrefix(name, p.relativeDir+"/")) })
		if isAsked && !isInJournal && !seen[r.Path] {
			seen[r.Path] = true
			losses = append(losses, r)
		}
	}
	return losses
}
