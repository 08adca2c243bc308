package history

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	sessions "github.com/sandboxfs/sandboxfs/internal/state"
)

// trashPrefix starts the name of a history that is being removed, as it starts no session's id.
const trashPrefix = ".trash-"

// stored is another session's history.
type stored struct {
	shelf
	about
	id   string
	live bool
	// last is when its session was last heard of.
	last time.Time
}

// pruner removes histories. Each leaves its place at once, and the disk in the background.
type pruner struct {
	stateDir string
	working  sync.WaitGroup
}

// survey removes what has expired, and gives the other histories, oldest first.
// It leaves alone what it cannot read, which a later version may have written.
func (p *pruner) survey() (others []stored) {
	entries, _ := os.ReadDir(filepath.Join(p.stateDir, storeName))
	for _, entry := range entries {
		s := stored{id: entry.Name(), shelf: shelfOf(p.stateDir, entry.Name())}
		var err error
		if strings.HasPrefix(s.id, trashPrefix) {
			p.empty(string(s.shelf))
			continue
		} else if s.about, err = s.shelf.about(); err != nil {
			continue
		}
		if s.last = s.Ended; s.last.IsZero() {
			s.live = sessions.Running(p.stateDir, s.id)
			if journal, err := os.Stat(s.path(journalName)); err == nil {
				s.last = journal.ModTime()
			}
		}
		if s.live || time.Since(s.last) < s.Keep || !p.remove(s) {
			others = append(others, s)
		}
	}
	slices.SortFunc(others, func(a, b stored) int { return a.last.Compare(b.last) })
	return others
}

// remove spares a history that an undo is using.
func (p *pruner) remove(s stored) bool {
	lock, err := s.lock()
	if err != nil {
		return false
	}
	defer lock.Close() //nolint:errcheck // only locked
	trash := filepath.Join(p.stateDir, storeName, trashPrefix+rand.Text())
	if os.Rename(string(s.shelf), trash) != nil {
		return false
	}
	p.empty(trash)
	return true
}

// empty has nobody to report to. What is left is tried again by the next session.
func (p *pruner) empty(trash string) { p.working.Go(func() { _ = os.RemoveAll(trash) }) }

// lock keeps undos and pruning apart, until the file is closed.
func (s shelf) lock() (*os.File, error) {
	folder, err := os.Open(string(s))
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = folder.Close()
		return nil, err
	}
	return folder, nil
}
