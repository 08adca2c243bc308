package review

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/tree"
)

// Undo takes a session's changes back.
func Undo(r Request, options UndoOptions) (Undone, error) {
	s, err := findSubject(r)
	if err != nil {
		return Undone{}, err
	}
	done := Undone{Session: s.session.ID}
	if s.history == nil {
		return done, nil
	}
	if !options.DryRun {
		lock, err := s.history.Lock()
		if err != nil {
			return done, err
		}
		defer lock.Close() //nolint:errcheck // only locked
	}
	defer s.close()
	if err := s.read(history.View{PastOthers: options.Force}); err != nil {
		return done, err
	}
	done.IsIncomplete = s.isIncomplete
	var unrecorded []history.Step
	for _, loss := range s.unrecorded() {
		unrecorded = append(unrecorded, history.Step{Path: string(loss.Path), Reason: "its change was not kept: " + string(loss.Reason)})
	}
	if options.DryRun {
		for _, p := range s.parts {
			steps := p.stepsFromRoot(p.Plan(p.paths))
			options.Planned(steps)
			options.Finished(steps)
		}
	} else {
		planned := options.Planned
		options.Planned = func(steps iter.Seq[history.Step]) { planned(ignoredLast(string(s.session.Root), steps)) }
		done.ID, err = s.undo(options)
	}
	options.Planned(slices.Values(unrecorded))
	options.Finished(slices.Values(unrecorded))
	return done, err
}

func (p *part) stepsFromRoot(steps iter.Seq[history.Step]) iter.Seq[history.Step] {
	return func(yield func(history.Step) bool) {
		for step := range steps {
			step.Path = p.fromRoot(step.Path)
			if !yield(step) {
				return
			}
		}
	}
}

// ignoredLast keeps a folder such as node_modules from crowding the project's own files out of a short list.
func ignoredLast(root string, steps iter.Seq[history.Step]) iter.Seq[history.Step] {
	return func(yield func(history.Step) bool) {
		ignorer := gitrepo.NewIgnorer(root)
		for _, wanted := range []bool{false, true} {
			for step := range steps {
				if _, isIgnored := ignorer.Ignored(step.Path, step.IsDir); isIgnored == wanted && !yield(step) {
					return
				}
			}
		}
	}
}

// undo works as a session of its own, with a log and a history. It gives that session's id, if it has changed anything.
func (s *subject) undo(options UndoOptions) (id string, err error) {
	live, log, err := s.beginSession()
	if sessionstore.IsFull(err) {
		// The usual advice, to use another state directory, would leave the history behind.
		return "", fmt.Errorf("the disk of %s is full, and undo needs room; remove something first, "+
			"such as a large new file that 'sandboxfs diff --stat' lists", quote.Single(s.stateDir))
	} else if err != nil {
		return "", err
	}
	err = s.undoParts(live, log, options)
	if live.History == "" {
		_ = log.Abandon() // it is about to be removed
		live.Discard()
		return "", err
	}
	return live.ID, errors.Join(err, log.Close(), live.End())
}

func (s *subject) beginSession() (*sessionstore.Live, *audit.Log, error) {
	key, err := sessionstore.SigningKey(s.stateDir)
	if err != nil {
		return nil, nil, err
	}
	live, err := sessionstore.Begin(s.stateDir, sessionstore.Session{Root: s.session.Root, Undoes: s.session.ID})
	if err != nil {
		return nil, nil, err
	}
	withRoom := func(write func() error) error { return sessionstore.WithRoom(s.stateDir, write) }
	log, err := audit.Open(string(live.Log), live.ID, "", audit.Options{WithRoom: withRoom})
	if err != nil {
		live.Discard()
		return nil, nil, err
	}
	log.SignWith(key)
	return live, log, nil
}

func (s *subject) undoParts(live *sessionstore.Live, log *audit.Log, options UndoOptions) (err error) {
	var rootTree *tree.Tree
	if rootTree, err = s.openTree(string(s.session.Root)); err != nil {
		return err
	}
	defer rootTree.Close()
	root := history.NewRecorder(rootTree, history.Session{
		StateDir: s.stateDir,
		ID:       live.ID,
		Root:     string(live.Root),
		IsUndo:   true,
		Begun:    func() { _ = live.BeginHistory() }, // End tries again, and reports
	}, s.history.UndoSettings(options.Force))
	for _, p := range s.parts {
		if p.place == "." {
			err = errors.Join(err, p.undo(root, log, options))
			continue
		}
		git := root.ForGitDirectory(p.tree, p.Dir(), p.Head())
		err = errors.Join(err, p.undo(git, log, options), git.Close())
	}
	return errors.Join(err, root.Close())
}

func (p *part) undo(recorder *history.Recorder, log *audit.Log, options UndoOptions) error {
	steps, err := p.Undo(history.UndoOptions{
		Paths:    p.paths,
		Recorder: recorder,
		Planned:  func(steps iter.Seq[history.Step]) { options.Planned(p.stepsFromRoot(steps)) },
		Progress: options.Progress,
	})
	if err != nil {
		return err
	}
	steps = p.stepsFromRoot(steps)
	options.Finished(steps)
	for step := range steps {
		if step.Action == "" {
			continue
		}
		if err := log.Append(&audit.Record{Verdict: "allow", Op: step.Action, Group: "mutate-structure", Path: quote.Text(step.Path)}); err != nil {
			return err
		}
	}
	return nil
}
