package history

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"
)

// History is what one session has kept.
type History struct {
	// Parts has the root's first. A linked worktree's git directory may follow.
	Parts []Part
}

// Part is the history of one tree.
type Part struct {
	stateDir, id string
	dir          sessionDir
	metadata     metadata
}

// Open finds a session's history. The error is fs.ErrNotExist if it has none.
func Open(stateDir, id string) (*History, error) {
	h := &History{}
	root := sessionDirOf(stateDir, id)
	for _, s := range []sessionDir{root, sessionDir(root.path(gitName))} {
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
	lock, err := h.Parts[0].dir.lock()
	if err != nil {
		return nil, fmt.Errorf("another undo of this session is under way; wait for it to end: %w", err)
	}
	return lock, nil
}

// HasChanges reports whether the session changed anything.
// Temporaries and a refreshed git index do not count. A history that cannot be read may have changes.
func (h *History) HasChanges() bool {
	return slices.ContainsFunc(h.Parts, func(p Part) bool {
		r := newReplay(p, 0)
		r.stopsAtChange = true
		return r.run() != nil || len(r.warnings) > 0 || r.hasChanges()
	})
}

// LastCheckpoint gives the number of the latest checkpoint that has changes after it, or 0 if none has.
func (h *History) LastCheckpoint() (last int) {
	for _, p := range h.Parts {
		last = max(last, newReplay(p, 0).lastCheckpointWithChanges())
	}
	return last
}

// LastChange is about when a session last changed something. It is zero if there is no history.
func LastChange(stateDir, id string) (last time.Time) {
	h, err := Open(stateDir, id)
	if err != nil {
		return last
	}
	for _, p := range h.Parts {
		if journal, err := os.Stat(p.dir.path(journalName)); err == nil && journal.ModTime().After(last) {
			last = journal.ModTime()
		}
	}
	// An undo writes to the journal too.
	if ended := h.Parts[0].metadata.Ended; !ended.IsZero() && ended.Before(last) {
		return ended
	}
	return last
}

func (p Part) readJournal(yield func(line []byte) bool) error {
	journal, err := os.Open(p.dir.path(journalName))
	if err != nil {
		return fmt.Errorf("cannot read the history's journal: %v", err) //nolint:errorlint // the history does exist
	}
	defer journal.Close() //nolint:errcheck // only read
	return eachLine(journal, yield)
}
