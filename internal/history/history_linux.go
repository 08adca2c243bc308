package history

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
)

// History is what one session has kept.
type History struct {
	// Parts has the root's first. A linked worktree's git directory may follow.
	Parts []Part
}

// Part is the history of one tree.
type Part struct {
	stateDir, id string
	store        store
	metadata     metadata
}

// Open finds a session's history. The error is fs.ErrNotExist if it has none.
func Open(stateDir, id string) (*History, error) {
	h := &History{}
	root := storeOf(stateDir, id)
	for _, s := range []store{root, store(root.path(gitName))} {
		m, err := s.readMetadata()
		if s != root && errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return nil, err
		}
		h.Parts = append(h.Parts, Part{stateDir, id, s, m})
	}
	return h, nil
}

// Dir is where the part's tree lies.
func (p Part) Dir() string { return string(p.metadata.Root) }

// Head is the path of the worktree's HEAD in a linked worktree's git directory, and "" for the root.
func (p Part) Head() string { return string(p.metadata.Head) }

// Lock keeps other undos, and pruning, away until the result is closed.
func (h *History) Lock() (io.Closer, error) {
	lock, err := h.Parts[0].store.lock()
	if err != nil {
		return nil, fmt.Errorf("another undo of this session is under way; wait for it to end: %w", err)
	}
	return lock, nil
}

// HasChanges reports whether the session changed anything after a checkpoint, or with 0 at all.
// Temporaries and a refreshed git index do not count. A history that cannot be read may have changes.
func (h *History) HasChanges(since int) bool {
	return slices.ContainsFunc(h.Parts, func(p Part) bool {
		r := newReplay(p, since)
		r.stopsAtChange = true
		if err := r.run(); err != nil || r.sawChange || len(r.warnings) > 0 {
			return true
		}
		for _, e := range r.entries {
			if e.wasChangedBySession() {
				return true
			}
		}
		return false
	})
}

// LastCheckpoint gives the number of the latest checkpoint that has changes after it, or 0 if none has.
func (h *History) LastCheckpoint() int {
	var numbers []int
	for _, p := range h.Parts {
		_ = p.readJournal(func(line []byte) bool { // reading the changes will report it
			if number := checkpointIn(line); number > 0 {
				numbers = append(numbers, number)
			}
			return true
		})
	}
	slices.Sort(numbers)
	for _, number := range slices.Backward(slices.Compact(numbers)) {
		if h.HasChanges(number) {
			return number
		}
	}
	return 0
}

func (p Part) readJournal(yield func(line []byte) bool) error {
	journal, err := os.Open(p.store.path(journalName))
	if err != nil {
		return fmt.Errorf("cannot read the history's journal: %v", err) //nolint:errorlint // the history does exist
	}
	defer journal.Close() //nolint:errcheck // only read
	return eachLine(journal, yield)
}
