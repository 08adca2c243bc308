package sessionstore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/projectroot"
)

// Find returns the session with the given id.
func Find(dir, id string) (Session, error) {
	if err := checkID(id); err != nil {
		return Session{}, err
	}
	s, err := load(dir, id)
	if errors.Is(err, fs.ErrNotExist) {
		return s, fmt.Errorf("no session '%s'; 'sandboxfs status --all' lists them, or use --root DIR for a directory's newest", id)
	}
	return s, err
}

// List returns the sessions, oldest first. It passes over any whose description is missing or damaged,
// so that one crash does not hide the rest.
func List(dir string) ([]Session, error) {
	entries, err := os.ReadDir(SessionsFolder(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, stateDirError(err)
	}
	var sessions []Session
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		s, err := load(dir, entry.Name())
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errDamaged) {
			continue
		}
		if err != nil {
			return nil, stateDirError(err)
		}
		sessions = append(sessions, s)
	}
	slices.SortStableFunc(sessions, func(a, b Session) int { return a.Started.Compare(b.Started) })
	return sessions, nil
}

// Newest returns the latest session whose root or mountpoint is root, or else the nearest folder above it.
// With no root, it first looks for one of the project around the working directory.
// It skips the sessions that record an undo, so that undoing twice does not redo.
func Newest(dir, root string) (Session, error) {
	project, _ := projectroot.Find(root) // a root that is gone still has its sessions
	root, err := filepath.Abs(root)
	if err != nil {
		return Session{}, fmt.Errorf("cannot tell the working directory: %w; give --root an absolute path", err)
	}
	sessions, err := List(dir)
	if err != nil {
		return Session{}, err
	}
	for _, s := range slices.Backward(sessions) {
		// A session that was given a part of the project as its root counts too, from within that part.
		if s.IsSandbox() && project.Root != "" && hostpath.Within(string(s.Root), project.Root) && hostpath.Within(project.Dir(), string(s.Root)) {
			return s, nil
		}
	}
	for _, path := range []string{resolve(root), root} {
		if s, ok := findNearest(sessions, path); ok {
			return s, nil
		}
	}
	return Session{}, fmt.Errorf("no session for %s; start one with 'sandboxfs run' or 'sandboxfs mount', or name one with --root DIR or --session ID",
		quote.Single(root))
}

// resolve follows symlinks as far as it can: a log is still wanted once its root is gone or its mount is dead.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

func findNearest(sessions []Session, path string) (Session, bool) {
	for _, s := range slices.Backward(sessions) {
		if s.IsSandbox() && (string(s.Root) == path || string(s.Mountpoint) == path) {
			return s, true
		}
	}
	if parent := filepath.Dir(path); parent != path {
		return findNearest(sessions, parent)
	}
	return Session{}, false
}
