package session

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/control"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/query"
	"github.com/sandboxfs/sandboxfs/internal/quote"
	"github.com/sandboxfs/sandboxfs/internal/state"
	"github.com/sandboxfs/sandboxfs/internal/tree"
)

// Diff gives show what a session has changed at the given paths, or anywhere. Files can be read until show returns.
func Diff(s state.Session, given []string, warn func(string), show func([]history.Difference) error) error {
	return withPast(s, given, warn, func(past *history.Past, _ string, paths []string) error {
		return show(past.Differences(paths))
	})
}

// Undo takes a session's changes back.
func Undo(s state.Session, options UndoOptions) (done Undone, err error) {
	err = withPast(s, options.Paths, options.Warn, func(past *history.Past, stateDir string, paths []string) error {
		if options.DryRun {
			done.Steps = past.Plan(paths, options.Force)
			options.Planned(done.Steps)
			return nil
		}
		key, err := state.SigningKey(stateDir)
		if err != nil {
			return err
		}
		live, err := state.Begin(stateDir, state.Session{Root: s.Root, Undoes: s.ID})
		if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
			// The usual advice, to use another state directory, would leave the history behind.
			return fmt.Errorf("the disk of %s is full, and undo needs room; remove something first, such as a large new file that 'sandboxfs diff --stat' lists", quote.Single(stateDir))
		} else if err != nil {
			return err
		}
		done.Steps, err = past.Undo(history.Undoing{
			Paths: paths, Force: options.Force, As: historyOf(stateDir, live), Planned: options.Planned, Progress: options.Progress,
		})
		if live.History == "" {
			live.Discard()
			return err
		}
		done.ID = live.ID
		return errors.Join(err, logSteps(live, key, done.Steps), live.End())
	})
	return done, err
}

func logSteps(live *state.Live, key ed25519.PrivateKey, steps []history.Step) error {
	log, err := audit.Open(string(live.Log), live.ID, "", audit.Options{})
	if err != nil {
		return err
	}
	log.SignWith(key)
	for _, step := range steps {
		if step.Action != "" && err == nil {
			err = log.Append(&audit.Record{Verdict: "allow", Op: step.Action, Group: "mutate-structure", Path: quote.Text(step.Path)})
		}
	}
	return errors.Join(err, log.Close())
}

// withPast calls use, unless the session has changed nothing.
func withPast(s state.Session, given []string, warn func(string), use func(past *history.Past, stateDir string, paths []string) error) error {
	if s.History == state.HistoryOff {
		return fmt.Errorf("session %s ran with --history=off, so nothing was kept; 'sandboxfs log' shows what it changed", s.ID)
	}
	stateDir, err := state.Path()
	if err != nil {
		return err
	}
	paths, err := pathsIn(s, given)
	if err != nil {
		return err
	}
	t, err := openBacking(stateDir, s)
	if err != nil {
		return err
	}
	defer t.Close()
	past, err := history.Open(stateDir, s.ID, t)
	switch {
	case errors.Is(err, fs.ErrNotExist) && s.History == state.HistoryBegun:
		return fmt.Errorf("the history of session %s has been pruned, or could not be written; 'sandboxfs log' shows what it changed", s.ID)
	case errors.Is(err, fs.ErrNotExist):
		warn(fmt.Sprintf("session %s changed nothing; name another with --session, as 'sandboxfs status --all' lists them", s.ID))
		return nil
	case err != nil:
		return err
	}
	for _, warning := range slices.Concat(past.Warnings, past.Interim(paths)) {
		warn(warning)
	}
	if i := slices.IndexFunc(paths, func(path string) bool { return !past.Knows(path) }); i >= 0 {
		if _, err := t.Stat(paths[i]); err != nil {
			return fmt.Errorf("%s does not exist, and session %s did not change it; 'sandboxfs diff --stat' lists what it did", quote.Single(given[i]), s.ID)
		}
	}
	return use(past, stateDir, paths)
}

// pathsIn makes paths relative to the root, for a person who is in it or in its mount.
func pathsIn(s state.Session, given []string) (paths []string, err error) {
	place := query.PlaceIn(string(s.Root))
	if here, err := filepath.Abs("."); err == nil && s.Mountpoint != "" && contains(string(s.Mountpoint), absolute(here)) {
		place = query.PlaceIn(string(s.Mountpoint))
	}
	for _, name := range given {
		relative, err := place.FromRoot(name)
		if err != nil {
			return nil, err
		} else if !filepath.IsLocal(relative) {
			return nil, fmt.Errorf("%s is outside the session's root, %s; name a path in it", quote.Single(name), quote.Single(string(s.Root)))
		}
		paths = append(paths, path.Clean(relative))
	}
	return paths, nil
}

// openBacking opens a session's root, even while its own mount covers that.
func openBacking(stateDir string, s state.Session) (*tree.Tree, error) {
	if s.Mountpoint != "" && contains(string(s.Mountpoint), string(s.Root)) && state.Running(stateDir, s.ID) {
		reply, err := control.Send(state.Folder(stateDir, s.ID), control.Request{Op: control.Locate})
		if err != nil {
			return nil, err
		}
		return tree.Open(reply.Backing)
	}
	// The root was free of symlinks. One that is there now may be the work of an agent with a wider root.
	if resolved, err := tree.Resolve("root", string(s.Root)); err != nil {
		return nil, err
	} else if resolved != string(s.Root) {
		return nil, fmt.Errorf("the session's root %s now leads through a symlink, to %s; put the folder back first", quote.Single(string(s.Root)), quote.Single(resolved))
	}
	return tree.Open(string(s.Root))
}
