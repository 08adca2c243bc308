package history

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

// Stored is one session's history in the state directory.
type Stored struct {
	ID, Root string
	IsLive   bool
	// LastUse is when the session ended, or else when its journal was last written. Keep is how long the history stays after that.
	LastUse time.Time
	Keep    time.Duration

	dir      sessionDir
	metadata metadata
}

// List gives the histories, oldest first. It leaves out what it cannot read, which a later version may have written.
func List(stateDir string) (all []Stored) {
	entries, _ := os.ReadDir(filepath.Join(stateDir, historiesDirName)) // absent until the first change
	for _, entry := range entries {
		dir := sessionDirOf(stateDir, entry.Name())
		m, err := dir.readMetadata()
		if err != nil || sessionstore.IsTrash(entry.Name()) {
			continue
		}
		s := Stored{ID: entry.Name(), Root: string(m.Root), LastUse: m.Ended, Keep: m.Keep, dir: dir, metadata: m}
		if m.Ended.IsZero() {
			s.IsLive = sessionstore.Running(stateDir, s.ID)
			if journal, err := os.Stat(dir.path(journalName)); err == nil {
				s.LastUse = journal.ModTime()
			}
		}
		all = append(all, s)
	}
	slices.SortFunc(all, func(a, b Stored) int { return a.LastUse.Compare(b.LastUse) })
	return all
}

// Folder returns the directory that holds all the histories.
func Folder(stateDir string) string { return filepath.Join(stateDir, historiesDirName) }

// Size returns the space that the history takes.
func (s Stored) Size() int64 { return s.dir.size(s.metadata) }

// Remove deletes the history, unless an undo is using it.
func (s Stored) Remove() error { return s.dir.remove() }

// Discard is Remove that leaves the files for [sessionstore.EmptyTrash].
func (s Stored) Discard() error {
	_, err := s.dir.discard()
	return err
}

func (d sessionDir) remove() error {
	trash, err := d.discard()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(trash)
}

func (d sessionDir) discard() (trash string, err error) {
	lock, err := d.lock()
	if err != nil {
		return "", err
	}
	defer lock.Close() //nolint:errcheck // only locked
	return sessionstore.MoveToTrash(string(d), filepath.Dir(string(d)))
}

// lock takes the lock that excludes other undos and pruning, without waiting. Closing the file releases it.
func (d sessionDir) lock() (*os.File, error) {
	folder, err := os.Open(string(d))
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = folder.Close()
		return nil, err
	}
	return folder, nil
}
