package review

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/action"
)

// Undo takes a session's changes back.
func Undo(r Request, options UndoOptions) (Undone, error) {
	r.isUndo = true
	t, err := findTarget(r)
	if err != nil {
		return Undone{}, err
	}
	done := Undone{Session: t.session.ID}
	if t.history == nil && len(t.holds) == 0 {
		return done, nil
	}
	if !options.DryRun && t.history != nil {
		lock, err := t.history.Lock()
		if err != nil {
			return done, err
		}
		defer lock.Close() //nolint:errcheck // only locked
	}
	defer t.close()
	if err := t.read(history.View{OverrideOthers: options.Force}); err != nil {
		return done, err
	}
	done.IsIncomplete = t.isIncomplete
	var unrecorded []history.Step
	for _, loss := range t.changesOnlyInLog() {
		unrecorded = append(unrecorded, history.Step{Path: string(loss.Path), Reason: "its change was not kept: " + string(loss.Reason)})
	}
	planned := options.Planned
	options.Planned = func(steps iter.Seq[history.Step]) { planned(ignoredLast(string(t.session.Root), steps)) }
	if options.DryRun {
		var held []history.Step
		held, err = t.undoHolds(nil, "", options.Force)
		options.Planned(slices.Values(held))
		options.Finished(slices.Values(held))
		for _, p := range t.parts {
			steps := p.stepsFromRoot(p.Plan(p.paths))
			options.Planned(steps)
			options.Finished(steps)
		}
	} else {
		done.ID, err = t.undo(options)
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

// ignoredLast yields the steps for paths that git ignores after the others, so that node_modules cannot crowd the project's own
// files out of a short list. It sets their IgnoredIn.
func ignoredLast(root string, steps iter.Seq[history.Step]) iter.Seq[history.Step] {
	return func(yield func(history.Step) bool) {
		ignorer := gitrepo.NewIgnorer(root)
		for _, wanted := range []bool{false, true} {
			for step := range steps {
				highest, isIgnored := ignorer.Ignored(step.Path, step.IsDir)
				if isIgnored && (highest != step.Path || step.IsDir) {
					step.IgnoredIn = highest
				}
				if isIgnored == wanted && !yield(step) {
					return
				}
			}
		}
	}
}

// undo runs as a session of its own, with a log and a history. It returns that session's id, or "" if it changed nothing.
func (t *target) undo(options UndoOptions) (id string, err error) {
	a, err := action.Begin(t.stateDir, sessionstore.Session{Root: t.session.Root, Undoes: t.session.ID})
	if sessionstore.IsFull(err) {
		// The usual advice, to use another state directory, would leave the history behind.
		return "", fmt.Errorf("the disk of %s is full, and undo needs room; remove something first, "+
			"such as a large new file that 'sandboxfs diff --stat' lists", quote.Single(t.stateDir))
	}
	if err != nil {
		return "", err
	}
	held, err := t.undoHolds(hold.NewUndoLog(a.Dir), a.ID, options.Force)
	options.Planned(slices.Values(held))
	options.Finished(slices.Values(held))
	if t.history != nil {
		err = errors.Join(err, t.undoParts(a.Live, a.Records, options))
	}
	hasChangedHolds := slices.ContainsFunc(held, func(step history.Step) bool { return step.Action != "" })
	if a.History == "" && !hasChangedHolds {
		a.Abandon()
		return "", err
	}
	return a.ID, errors.Join(err, a.Finish())
}

func (t *target) undoParts(live *sessionstore.Live, log *audit.Log, options UndoOptions) error {
	rootTree, err := action.OpenTree(t.stateDir, string(t.session.Root))
	if err != nil {
		return err
	}
	defer rootTree.Close()
	root := history.NewRecorder(rootTree, history.Session{
		StateDir: t.stateDir,
		ID:       live.ID,
		Root:     string(live.Root),
		IsUndo:   true,
		Begun:    func() { _ = live.BeginHistory() }, // End tries again, and reports
	}, t.history.UndoSettings(options.Force))
	for _, p := range t.parts {
		if p.relativeDir == "." {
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
		record := audit.Record{Verdict: audit.Allow, Op: step.Action, Group: groups.Delete.Group(), Path: quote.Text(step.Path)}
		if err := log.Append(&record); err != nil {
			return err
		}
	}
	return nil
}
