package review

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

// heldChangesOf gives what a session's held changes replaced. It leaves out a path that was not held before and is not now,
// as after a harmless change.
func heldChangesOf(stateDir string, s sessionstore.Session) ([]hold.Earlier, error) {
	all, err := hold.ReadUndoLog(sessionstore.Folder(stateDir, s.ID))
	if err != nil || len(all) == 0 {
		return nil, err
	}
	matters := map[[2]string]bool{}
	for _, earlier := range all {
		if earlier.Entry != nil || earlier.IsLost {
			matters[[2]string{string(earlier.Tree), string(earlier.Path)}] = true
		}
	}
	err = hold.UpdateAll(stateDir, string(s.Root), func(store *hold.Store) error {
		for _, name := range store.ChangedPaths() {
			if entry, _ := store.Entry(name); entry.IsBy(s.ID) {
				matters[[2]string{store.TreeDir(), name}] = true
			}
		}
		return nil
	})
	return slices.DeleteFunc(all, func(e hold.Earlier) bool { return !matters[[2]string{string(e.Tree), string(e.Path)}] }), err
}

func (t *target) holdFromRoot(earlier hold.Earlier) string {
	dir, _ := filepath.Rel(string(t.session.Root), string(earlier.Tree)) // both are absolute
	return path.Join(dir, string(earlier.Path))
}

func (t *target) hasHoldAtOrBelow(name string) bool {
	return slices.ContainsFunc(t.holds, func(earlier hold.Earlier) bool { return within(t.holdFromRoot(earlier), name) })
}

// holdsToUndo gives the state that each of the request's held paths in a tree goes back to. What is in a directory comes before it.
func (t *target) holdsToUndo(treeDir string) (wanted []hold.Earlier) {
	isSeen := map[string]bool{}
	for _, earlier := range t.holds {
		name := t.holdFromRoot(earlier)
		isAsked := len(t.paths) == 0 || slices.ContainsFunc(t.paths, func(dir string) bool { return within(name, dir) })
		if string(earlier.Tree) == treeDir && earlier.Checkpoint >= t.since.Number && isAsked && !isSeen[name] {
			isSeen[name] = true
			wanted = append(wanted, earlier)
		}
	}
	slices.SortFunc(wanted, func(a, b hold.Earlier) int { return cmp.Compare(b.Path, a.Path) })
	return wanted
}

// undoHolds takes the session's held changes back. With a nil log it only says what it would do.
func (t *target) undoHolds(log *hold.UndoLog, undoID string, force bool) (steps []history.Step, err error) {
	if len(t.holds) == 0 {
		return nil, nil
	}
	err = hold.UpdateAll(t.stateDir, string(t.session.Root), func(store *hold.Store) error {
		var restores []hold.Earlier
		for _, earlier := range t.holdsToUndo(store.TreeDir()) {
			step, isNeeded := t.planHold(store, earlier, force)
			isImplied := step.Action == history.Remove && store.IsImplied(string(earlier.Path))
			if isNeeded && !isImplied {
				steps = append(steps, step)
			}
			if isNeeded && step.Action != "" && log != nil {
				restores = append(restores, earlier)
			}
		}
		return restoreHolds(store, restores, log, undoID)
	})
	slices.Reverse(steps)
	return steps, err
}

func (t *target) planHold(store *hold.Store, earlier hold.Earlier, force bool) (step history.Step, isNeeded bool) {
	name := string(earlier.Path)
	entry, _ := store.Entry(name)
	isHeld := store.IsChanged(name)
	step = history.Step{Path: t.holdFromRoot(earlier), IsDir: entry.Dir != nil || earlier.Version.IsDir(), IsHeld: true}
	switch {
	case earlier.IsLost:
		step.Reason = "there was no room to keep its earlier held change"
	case earlier.Entry == nil && !isHeld, earlier.Entry != nil && isHeld && store.Digest(name) == earlier.Version.Digest():
		return step, false
	case isHeld && !entry.IsBy(t.session.ID) && !force:
		step.Reason = "another session has changed what is held since; --force undoes that too"
	case earlier.Entry == nil:
		step.Action = history.Remove
		step.Note = "the held change; your file was never touched"
	default:
		step.Action = history.Restore
		step.Note = "its earlier change is held again"
	}
	return step, true
}

// restoreHolds clears the paths from the bottom up, and then fills them from the top down, since a directory may have become a file.
func restoreHolds(store *hold.Store, restores []hold.Earlier, log *hold.UndoLog, undoID string) error {
	for _, earlier := range restores {
		if err := log.Record(store, string(earlier.Path), 0); err != nil {
			return err
		}
		if err := store.Drop(string(earlier.Path)); err != nil {
			return err
		}
	}
	for _, earlier := range slices.Backward(restores) {
		if earlier.Entry == nil {
			continue
		}
		earlier.Entry.RestoredBy = undoID
		if err := store.Restore(string(earlier.Path), earlier.State); err != nil {
			return err
		}
	}
	return nil
}
