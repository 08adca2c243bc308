package review

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

// PathsIn makes paths relative to a session's root, for a person who is in that or in its mount.
func PathsIn(s sessionstore.Session, given []string) (paths []string, err error) {
	place := hostpath.PlaceIn(string(s.Root))
	if here, err := os.Getwd(); err == nil && s.Mountpoint != "" {
		if _, here = hostpath.Resolve(here); within(here, string(s.Mountpoint)) {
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

// Unfolds reports whether a person who has named these paths wants to see name itself: it is one of them, or lies in one that would be folded.
func (f *Folds) Unfolds(paths []string, name string) bool {
	return slices.ContainsFunc(paths, func(named string) bool {
		if named == ".git" && strings.HasPrefix(name, "../") {
			return true // a linked worktree's
		}
		folder, _, _ := f.classify(named, true)
		return name == named || folder != "" && within(name, named)
	})
}
