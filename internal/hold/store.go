package hold

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

const (
	treeFile    = "tree"
	journalFile = "journal"
	lockFile    = "lock"
	filesFolder = "files"
	draftFile   = "draft"
)

// Store has the held changes to one tree. Its methods that change it, or that read a version, must be called within [Store.Update].
// The others are safe for concurrent use.
type Store struct {
	dir     string
	treeDir string
	root    *os.Root
	copies  *tree.Tree
	lock    *os.File

	// updateMu is held during an update, and guards the next three fields.
	updateMu sync.Mutex
	journal  journal
	digests  digests
	changed  map[string]bool

	// size is the number of entries, and bytes the sum of their sizes.
	size, bytes atomic.Int64
	mu          sync.RWMutex // guards the fields below
	entries     map[string]Entry
	// children counts, for each directory and each name in it, the entries at and beneath that name.
	children map[string]map[string]int
}

// Folder is where the stores of all roots lie.
func Folder(stateDir string) string { return filepath.Join(stateDir, "held") }

func folderName(path string) string {
	sum := sha256.Sum256([]byte(path))
	return fmt.Sprintf("%.40s-%x", filepath.Base(path), sum[:12])
}

// Open opens the store for a root's changes to the tree at treeDir, and creates it if need be. Both paths are absolute, with symlinks resolved.
func Open(stateDir, root, treeDir string) (*Store, error) {
	dir := filepath.Join(Folder(stateDir), folderName(root), folderName(treeDir))
	if err := os.MkdirAll(filepath.Join(dir, filesFolder), 0o700); err != nil {
		return nil, err
	}
	if recorded, _ := os.ReadFile(filepath.Join(dir, treeFile)); string(recorded) != treeDir {
		if err := os.WriteFile(filepath.Join(dir, treeFile), []byte(treeDir), 0o600); err != nil {
			return nil, err
		}
	}
	return openAt(dir, treeDir)
}

// UpdateAll calls act within an update of each store that a root has.
func UpdateAll(stateDir, root string, act func(*Store) error) error {
	dir := filepath.Join(Folder(stateDir), folderName(root))
	folders, _ := os.ReadDir(dir) // a root that has never been served has none
	for _, folder := range folders {
		treeDir, _ := os.ReadFile(filepath.Join(dir, folder.Name(), treeFile))
		if folderName(string(treeDir)) != folder.Name() {
			continue // a session is creating it
		}
		s, err := openAt(filepath.Join(dir, folder.Name()), string(treeDir))
		if err != nil {
			return err
		}
		err = s.Update(func() error { return act(s) })
		s.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

func openAt(dir, treeDir string) (s *Store, err error) {
	s = &Store{dir: dir, treeDir: treeDir, digests: digests{}, changed: map[string]bool{}}
	s.entries = map[string]Entry{}
	s.children = map[string]map[string]int{}
	s.root, err = os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	s.lock, err = s.root.OpenFile(lockFile, os.O_RDWR|os.O_CREATE, 0o600)
	if err == nil {
		s.copies, err = tree.Open(filepath.Join(dir, filesFolder))
	}
	if err == nil {
		err = s.Update(func() error { return nil })
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	clear(s.changed)
	return s, nil
}

// Close releases the store.
func (s *Store) Close() {
	if s.copies != nil {
		s.copies.Close()
	}
	_ = errors.Join(s.journal.file.Close(), s.lock.Close(), s.root.Close()) // every write has been checked
}

// Dir is the store's own directory. Every update that changes an entry changes a file in it.
func (s *Store) Dir() string { return s.dir }

// TreeDir is the directory that the changes are for.
func (s *Store) TreeDir() string { return s.treeDir }

// Tree has the private copies.
func (s *Store) Tree() *tree.Tree { return s.copies }

// Update calls act while no other process or goroutine is updating the store, and after reading what others have changed.
func (s *Store) Update(act func() error) error {
	s.updateMu.Lock()
	defer s.updateMu.Unlock()
	descriptor := int(s.lock.Fd())
	if err := syscall.Flock(descriptor, syscall.LOCK_EX); err != nil {
		return err
	}
	defer syscall.Flock(descriptor, syscall.LOCK_UN) //nolint:errcheck // it cannot fail on a locked file
	if err := s.readJournal(); err != nil {
		return err
	}
	err := act()
	s.compactJournal()
	return err
}

// TakeChanged gives the paths whose entries have changed since it was last called.
func (s *Store) TakeChanged() []string {
	paths := slices.Collect(maps.Keys(s.changed))
	clear(s.changed)
	return paths
}

// Entry gives the entry for a path.
func (s *Store) Entry(path string) (Entry, bool) {
	if s.size.Load() == 0 {
		return Entry{}, false
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	e, found := s.entries[path]
	return e, found
}

// Serves reports whether a path has an entry.
func (s *Store) Serves(path string) bool {
	_, found := s.Entry(path)
	return found
}

// NamesIn gives the names in a directory that have an entry, or have one beneath them.
func (s *Store) NamesIn(dir string) []string {
	if s.size.Load() == 0 {
		return nil
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Keys(s.children[dir]))
}

// HasBeneath reports whether any path beneath a directory has an entry.
func (s *Store) HasBeneath(dir string) bool {
	if s.size.Load() == 0 {
		return false
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.children[dir] != nil
}

// PathsBeneath gives the paths beneath a directory that have entries. A directory comes before what is in it.
func (s *Store) PathsBeneath(dir string) (paths []string) {
	for _, name := range slices.Sorted(slices.Values(s.NamesIn(dir))) {
		path := vfs.Join(dir, name)
		if s.Serves(path) {
			paths = append(paths, path)
		}
		paths = append(paths, s.PathsBeneath(path)...)
	}
	return paths
}

// Len is the number of entries.
func (s *Store) Len() int { return int(s.size.Load()) }

// Bytes is the sum of the entries' sizes.
func (s *Store) Bytes() int64 { return s.bytes.Load() }

// index sets the entry for a path in memory, or forgets it if e is nil.
func (s *Store) index(path string, e *Entry) {
	s.changed[path] = true
	s.mu.Lock()
	defer s.mu.Unlock()
	if old, found := s.entries[path]; found {
		delete(s.entries, path)
		s.bytes.Add(-old.Size)
		s.countBeneath(path, -1)
	}
	if e != nil {
		s.entries[path] = *e
		s.bytes.Add(e.Size)
		s.countBeneath(path, 1)
	}
	s.size.Store(int64(len(s.entries)))
}

// countBeneath adds delta to the count of each name along path. It needs mu.
func (s *Store) countBeneath(path string, delta int) {
	for path != "." {
		dir, name := vfs.Split(path)
		if s.children[dir] == nil {
			s.children[dir] = map[string]int{}
		}
		s.children[dir][name] += delta
		if s.children[dir][name] == 0 {
			delete(s.children[dir], name)
		}
		if len(s.children[dir]) == 0 {
			delete(s.children, dir)
		}
		path = dir
	}
}
