package pending

import (
	"cmp"
	"errors"
	"path"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/action"
)

// resolution is an accept or a discard under way.
type resolution struct {
	*action.Action
	undoLog  *hold.UndoLog
	outcomes []Outcome
}

// resolve runs as a session of its own, so that it can be undone. It calls act for each store, with the changes that lie in it.
func resolve(s Selection, how string, changes []Change, act func(*resolution, *hold.Store, []*Change) error) (Resolved, error) {
	a, err := action.Begin(s.StateDir, sessionstore.Session{Root: quote.Text(s.Root), Resolves: how})
	if err != nil {
		return Resolved{}, err
	}
	r := &resolution{Action: a, undoLog: hold.NewUndoLog(a.Dir)}
	err = hold.UpdateAll(s.StateDir, s.Root, func(store *hold.Store) error {
		var own []*Change
		for i := range changes {
			if changes[i].treeDir == store.TreeDir() {
				own = append(own, &changes[i])
			}
		}
		if own == nil {
			return nil
		}
		return act(r, store, own)
	})
	slices.SortFunc(r.outcomes, func(a, b Outcome) int { return cmp.Compare(a.Path, b.Path) })
	if a.History == "" && !slices.ContainsFunc(r.outcomes, func(o Outcome) bool { return o.Reason == "" }) {
		a.Abandon()
		return Resolved{Outcomes: r.outcomes}, err
	}
	return Resolved{Outcomes: r.outcomes, Session: a.ID}, errors.Join(err, a.Finish())
}

func (r *resolution) leave(c *Change, reason string) {
	r.outcomes = append(r.outcomes, Outcome{Change: c, Reason: reason})
}

// Discard drops held changes, so that the sandbox sees the host's files again.
func Discard(s Selection, changes []Change) (Resolved, error) {
	return resolve(s, sessionstore.Discard, changes, func(r *resolution, store *hold.Store, changes []*Change) error {
		for _, c := range slices.Backward(changes) {
			if err := r.discard(store, c.name); err != nil {
				return err
			}
			if err := r.discardFoldersAbove(store, c.name); err != nil {
				return err
			}
			r.outcomes = append(r.outcomes, Outcome{Change: c})
			if err := r.Records.Append(&audit.Record{Verdict: audit.Allow, Op: sessionstore.Discard, Path: c.Path}); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *resolution) discard(store *hold.Store, name string) error {
	if err := r.undoLog.Record(store, name, 0); err != nil {
		return err
	}
	return store.Drop(name)
}

// discardFoldersAbove drops the removal of each directory that a discarded path lies in, and the creation of each that is now empty.
func (r *resolution) discardFoldersAbove(store *hold.Store, name string) error {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		entry, found := store.Entry(dir)
		isEmptyAndNew := entry.Dir != nil && entry.Base == "" && !store.HasBeneath(dir)
		if found && (isEmptyAndNew || !store.Exists(dir)) {
			if err := r.discard(store, dir); err != nil {
				return err
			}
		}
	}
	return nil
}
