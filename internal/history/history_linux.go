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

// History is the recorded history of one session.
type History struct {
	// Parts starts with the history of the root. That of a linked worktree's git directory may follow.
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
	for _, dir := range []sessionDir{root, sessionDir(root.path(gitHistoryName))} {
		m, err := dir.readMetadata()
		if dir != root && errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err != nil {
			return nil, err
		}
		h.Parts = append(h.Parts, Part{stateDir: stateDir, id: id, dir: dir, metadata: m})
	}
	return h, nil
}

// Dir returns the host path of the part's tree.
func (p Part) Dir() string { return string(p.metadata.Root) }

// Head is the path of the worktree's HEAD in a linked worktree's git directory, and "" for the root.
func (p Part) Head() string { return string(p.metadata.Head) }

// Lock excludes other undos of this session, and pruning, until the result is closed.
func (h *History) Lock() (io.Closer, error) {
	lock, err := h.Parts[0].dir.lock()
	if err != nil {
		return nil, fmt.Errorf("another undo of this session is under way; wait for it to end: %w", err)
	}
	return lock, nil
}

// HasChanges reports whether the session changed anything. Temporary files and a refreshed git index do not count. It returns true
// for a history that cannot be read.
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

// LastChange returns the approximate time of a session's last change, or zero if the session has no history.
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
	// An undo also writes to the journal, so the journal's mtime can be later than the session's end.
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
	return forEachLine(journal, yield)
}
