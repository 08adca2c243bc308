// Package home keeps what a root's sandboxes have in place of the user's home, in the state directory:
//
//	homes/ROOT/home/            what the sandbox sees as $HOME
//	homes/ROOT/folders/PATH/    its folders outside $HOME, such as a moved XDG_CACHE_HOME
//	homes/ROOT/agents/NAME/     an agent's own folders, which only a run under its profile sees
//	homes/ROOT/records/         what was last taken from the host, which no sandbox sees
//	homes/ROOT/root             the root's path
//	layers/ROOT/N/              changes to the host's caches and installations, for one run at a time
//
// ROOT is the root's base name with a hash of its path. A sandbox writes all of this but the records,
// and one may be running, so every access to those folders goes through an os.Root.
package home

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

// These lock files survive a reset. Each run has a shared lock on inUseLockFile, and locks startingLockFile while it copies from
// the host.
const (
	inUseLockFile    = "in-use.lock"
	startingLockFile = "starting.lock"
)

// Store is one root's part of the state directory.
type Store struct {
	dir, layers string
	root        string
	// useLock and layerSet are locked from Open until Close.
	useLock, layerSet *os.File
}

// Locate finds the store of a root, and changes nothing. Both paths are absolute, with symlinks resolved.
func Locate(stateDir, root string) *Store {
	sum := sha256.Sum256([]byte(root))
	name := fmt.Sprintf("%.40s-%x", filepath.Base(root), sum[:12])
	return &Store{dir: filepath.Join(stateDir, "homes", name), layers: filepath.Join(stateDir, "layers", name), root: root}
}

// Home is the folder that the sandbox sees as $HOME.
func (s *Store) Home() string { return filepath.Join(s.dir, "home") }

// Folder is the private folder for a path outside the home.
func (s *Store) Folder(path string) string { return filepath.Join(s.dir, "folders", escapePath(path)) }

// AgentFolder is the private folder for one of an agent's own.
func (s *Store) AgentFolder(agent, path string) string {
	return filepath.Join(s.dir, "agents", agent, escapePath(path))
}

// Layer is the folder for this run's changes to one of the host's folders.
func (s *Store) Layer(name string) string { return filepath.Join(s.layerSet.Name(), escapePath(name)) }

// Layers gives the folders of that name in every set of layers.
func (s *Store) Layers(name string) (found []string) {
	sets, _ := os.ReadDir(s.layers) // Open has made it
	for _, set := range sets {
		layer := filepath.Join(s.layers, set.Name(), escapePath(name))
		if _, err := os.Lstat(layer); err == nil {
			found = append(found, layer)
		}
	}
	return found
}

// escapePath makes a path into one file name, so that no private folder lies in another.
func escapePath(path string) string {
	const longest = 200
	name := url.PathEscape(path)
	if len(name) > longest {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(path)))
	}
	return name
}

// Open creates the home if need be, and claims a set of layers for one run.
func (s *Store) Open() error {
	if err := s.open(); err != nil {
		s.Close()
		return fmt.Errorf("cannot keep the sandbox's home: %w; set XDG_STATE_HOME to a folder of your own that has room", err)
	}
	return nil
}

func (s *Store) open() (err error) {
	s.useLock, err = s.lock(inUseLockFile, unix.LOCK_SH)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.Home(), 0o700); err != nil {
		return err
	}
	s.recordUse()
	// Two overlays must not share an upper folder, so each run takes the first set that is free.
	for n := 0; ; n++ {
		s.layerSet, err = lockFolder(filepath.Join(s.layers, strconv.Itoa(n)))
		if !errors.Is(err, unix.EWOULDBLOCK) {
			return err
		}
	}
}

// Close lets another run use the layers. The kernel does the same if the process is killed.
func (s *Store) Close() {
	if s.layerSet != nil {
		s.recordUse()
	}
	unlock(s.layerSet)
	unlock(s.useLock)
}

// Exclusively calls prepare while no other run of this root is doing so.
func (s *Store) Exclusively(prepare func() error) error {
	lock, err := s.lock(startingLockFile, unix.LOCK_EX)
	if err != nil {
		return err
	}
	defer unlock(lock)
	return prepare()
}

// IfLastRun calls tidy unless another run is using the store. New runs wait meanwhile.
// It changes the store's lock, so only Close may be called after it.
func (s *Store) IfLastRun(tidy func()) {
	if unix.Flock(int(s.useLock.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
		tidy()
	}
}

// Exists reports whether the root has a home.
func (s *Store) Exists() bool {
	_, err := os.Stat(s.Home())
	return err == nil
}

// Create makes the home if it is absent.
func (s *Store) Create() error {
	err := os.MkdirAll(s.Home(), 0o700)
	s.recordUse()
	return err
}

// Reset empties the home, with the agents' folders and the layers.
func (s *Store) Reset() error {
	lock, err := s.lock(inUseLockFile, unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return errors.New("a run is using this home; end it first ('sandboxfs status' shows it)")
	}
	if err != nil {
		return err
	}
	defer unlock(lock)
	// Remove the records first, so that after an interrupted reset the next run simply copies everything again.
	for _, name := range []string{"records", "home", "folders", "agents"} {
		if err := removeTree(filepath.Join(s.dir, name)); err != nil {
			return err
		}
	}
	if err := removeTree(s.layers); err != nil {
		return err
	}
	return s.Create()
}

func removeTree(dir string) error { return sessionstore.RemoveTree(context.Background(), dir) }

func (s *Store) lock(name string, how int) (*os.File, error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(s.dir, name), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return flock(file, how)
}

func lockFolder(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	return flock(folder, unix.LOCK_EX|unix.LOCK_NB)
}

// flock closes the file if it cannot lock it.
func flock(file *os.File, how int) (*os.File, error) {
	if err := unix.Flock(int(file.Fd()), how); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// unlock releases the lock explicitly before closing the file, since a child between fork and exec shares the lock.
func unlock(file *os.File) {
	if file != nil {
		_ = unix.Flock(int(file.Fd()), unix.LOCK_UN)
		_ = file.Close()
	}
}
