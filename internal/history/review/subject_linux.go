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
	"github.com/sandboxfs/sandboxfs/internal/session/control"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/tree"
)

// subject is the stretch of a session that a request is about.
type subject struct {
	Request
	stateDir string
	session  sessionstore.Session
	// history is nil if the session has changed nothing.
	history *history.History
	moments timeline.Timeline
	since   timeline.Checkpoint
	// paths are the request's, from the root.
	paths        []string
	parts        []*part
	isIncomplete bool
}

// part is one tree of it: the root, or a linked worktree's git directory.
type part struct {
	*history.Snapshot
	tree *tree.Tree
	// place is where the tree lies, from the root.
	place string
	// paths are the request's in this tree. Without any, all of it is meant.
	paths []string
}

func findSubject(r Request) (s *subject, err error) {
	s = &subject{Request: r}
	if s.session, err = chooseSession(r); err != nil {
		return nil, err
	}
	if s.stateDir, err = sessionstore.Path(); err != nil {
		return nil, err
	}
	if s.history, err = openHistory(s.stateDir, s.session); err != nil {
		return nil, err
	}
	if s.moments, err = timeline.Read(sessionstore.Folder(s.stateDir, s.session.ID)); err != nil {
		return nil, err
	}
	if s.since, err = chooseCheckpoint(r, s.session, s.moments, s.history); err != nil {
		return nil, err
	}
	if s.paths, err = PathsIn(s.session, r.Paths); err != nil {
		return nil, err
	}
	if s.history == nil {
		r.Warn(fmt.Sprintf("session %s changed nothing; name another with --session, as 'sandboxfs status --all' lists them", s.session.ID))
	}
	return s, nil
}

// read sets each part of the history against its tree. Call close afterwards, even if it fails.
func (s *subject) read(view history.View) error {
	view.Since = s.since.Number
	isMeant := make([]bool, len(s.paths))
	for _, stored := range s.history.Parts {
		p := &part{}
		p.place, _ = filepath.Rel(string(s.session.Root), stored.Dir()) // both are absolute
		if !p.selectPaths(s.paths, isMeant) {
			continue
		}
		var err error
		if p.tree, err = s.openTree(stored.Dir()); err != nil {
			return err
		}
		s.parts = append(s.parts, p)
		if p.Snapshot, err = stored.Read(p.tree, view); err != nil {
			return err
		}
		for _, warning := range p.Warnings {
			s.isIncomplete = true
			s.Warn(warning)
		}
		if view.PastOthers {
			for _, message := range p.OthersVersions(p.paths) {
				s.Warn(message)
			}
		}
	}
	return s.checkPaths(isMeant)
}

// selectPaths takes the paths that lie in the part's tree and marks them in isMeant. It reports whether the part is asked about.
func (p *part) selectPaths(paths []string, isMeant []bool) bool {
	for i, name := range paths {
		switch {
		case p.place == "." && filepath.IsLocal(name):
			p.paths = append(p.paths, name)
		case p.place != "." && (name == "." || name == ".git"):
			p.paths = append(p.paths, ".")
		case p.place != "." && within(name, p.place):
			p.paths = append(p.paths, path.Join(".", name[len(p.place):]))
		default:
			continue
		}
		isMeant[i] = true
	}
	return len(paths) == 0 || len(p.paths) > 0
}

// checkPaths catches a misspelt path, which would otherwise look like one with no changes.
func (s *subject) checkPaths(isMeant []bool) error {
	if i := slices.Index(isMeant, false); i >= 0 {
		return fmt.Errorf("%s is outside the session's root, %s; name a path in it", quote.Single(s.Paths[i]), quote.Single(string(s.session.Root)))
	}
	for _, p := range s.parts {
		for _, name := range p.paths {
			if _, err := p.tree.Stat(name); err != nil && !p.Knows(name) {
				return fmt.Errorf("%s does not exist, and session %s did not change it; 'sandboxfs diff --stat' lists what it did",
					quote.Single(p.fromRoot(name)), s.session.ID)
			}
		}
	}
	return nil
}

func (p *part) fromRoot(name string) string { return path.Join(p.place, name) }

func (s *subject) close() {
	for _, p := range s.parts {
		p.tree.Close()
	}
}

// unrecorded gives the changes that only the log knows of, because history could not even note them.
func (s *subject) unrecorded() (losses []audit.Record) {
	seen := map[quote.Text]bool{}
	for _, r := range lossesInLog(s.session, s.since.Time) {
		name := string(r.Path)
		isAsked := len(s.paths) == 0 || slices.ContainsFunc(s.paths, func(dir string) bool { return within(name, dir) })
		isInJournal := slices.ContainsFunc(s.parts, func(p *part) bool { return p.Mentions(strings.TrimPrefix(name, p.place+"/")) })
		if isAsked && !isInJournal && !seen[r.Path] {
			seen[r.Path] = true
			losses = append(losses, r)
		}
	}
	return losses
}

// openTree opens a directory of the session's, even while its own mount covers that.
func (s *subject) openTree(dir string) (*tree.Tree, error) {
	if mountpoint := string(s.session.Mountpoint); mountpoint != "" && within(dir, mountpoint) && sessionstore.Running(s.stateDir, s.session.ID) {
		reply, err := control.Send(sessionstore.Folder(s.stateDir, s.session.ID), control.Request{Op: control.Locate})
		if err != nil {
			return nil, err
		}
		return tree.Open(reply.Backing)
	}
	// It was free of symlinks. One that is there now may be the work of an agent with a wider root.
	resolved, err := tree.Resolve("root", dir)
	if err != nil {
		return nil, err
	}
	if resolved != dir {
		return nil, fmt.Errorf("the session's root %s now leads through a symlink, to %s; put the folder back first", quote.Single(dir), quote.Single(resolved))
	}
	return tree.Open(dir)
}
