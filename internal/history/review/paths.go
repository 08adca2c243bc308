package review

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

// PathsIn makes the user's paths relative to a session's root. The working directory may be in the root or in its mount.
func PathsIn(s sessionstore.Session, given []string) (paths []string, err error) {
	place := hostpath.PlaceIn(string(s.Root))
	if here, err := os.Getwd(); err == nil && s.Mountpoint != "" {
		_, resolved := hostpath.Resolve(here)
		if within(resolved, string(s.Mountpoint)) {
			place = hostpath.PlaceIn(string(s.Mountpoint))
		}
	}
	for _, name := range given {
		relative, err := place.FromRoot(name)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path.Clean(relative))
	}
	return paths, nil
}

// within is hostpath.Within, except that "." also covers a linked worktree's git directory, whose names start with "../".
func within(name, dir string) bool {
	return dir == "." || hostpath.Within(name, dir)
}

// Unfolds reports whether name must be listed by itself because the user named it in paths, or named a folded folder that contains
// it.
func (f *Folds) Unfolds(paths []string, name string) bool {
	return slices.ContainsFunc(paths, func(named string) bool {
		if named == ".git" && strings.HasPrefix(name, "../") {
			return true // the path is in a linked worktree's git directory
		}
		folder, _, _ := f.classify(named, asFolder)
		return name == named || folder != "" && within(name, named)
	})
}
