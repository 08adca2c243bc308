package history

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// View says how much of a session to look at.
type View struct {
	// Since is a checkpoint's number, or 0 for the session's start.
	Since int
	// OverrideOthers goes back even past the versions that someone else wrote during the session.
	OverrideOthers bool
}

// Snapshot is a part of a history, set against its tree as that is now. It serves one call of Differences, Plan or Undo.
type Snapshot struct {
	Part
	view View
	tree *tree.Tree
	// Warnings say what may be missing from it.
	Warnings []string

	entries map[string]*pathEntry
	// sorted has each folder before what is in it.
	sorted  []*pathEntry
	interim []interimVersion
	// unfinished is the replay's.
	unfinished map[string]bool
	// temporaries are the paths that came and went, and were described on the way.
	temporaries map[string]bool
	gitDirs     []*gitDir
	// opened holds the modes of the folders that an undo has had to open to their owner.
	savedModes map[string]uint32
}

// Read sets the part against t.
func (p Part) Read(t *tree.Tree, view View) (*Snapshot, error) {
	s := &Snapshot{Part: p, view: view, tree: t, savedModes: map[string]uint32{}}
	return s, s.load()
}

func (s *Snapshot) load() error {
	s.entries = nil // the memory is needed
	s.sorted = nil
	r := newReplay(s.Part, s.view.Since)
	err := r.run()
	s.entries = r.entries
	s.interim = r.interim
	s.unfinished = r.unfinished
	s.Warnings = r.warnings
	s.temporaries = map[string]bool{}
	for _, e := range s.entries {
		s.chooseVersion(e, s.view.OverrideOthers)
	}
	for _, e := range s.entries {
		s.keepParentsOf(e)
	}
	for name, e := range s.entries {
		if e.before == nil && e.after == nil && e.wasFoundAgain && !e.nameChangePending && !e.undoPending && e.undoStamp == nil && !e.wasRemovedByOthers {
			delete(s.entries, name)
			s.temporaries[name] = true
		}
	}
	return err
}

// keepFoldersOf counts the session's folders as someone else's if they hold that person's file.
func (s *Snapshot) keepParentsOf(e *pathEntry) {
	for e.before != nil && e.path != "." {
		dir, _ := vfs.Split(e.path)
		e = s.entries[dir]
		if e == nil || e.before != nil || !e.foundLater.isFolder() {
			return
		}
		e.before = e.foundLater
	}
}

// arrange sorts the entries, and ties each to its folder and its earlier file.
func (s *Snapshot) sortAndLink() {
	s.sorted = slices.SortedFunc(maps.Values(s.entries), func(a, b *pathEntry) int { return comparePaths(a.path, b.path) })
	for _, e := range s.sorted {
		if dir, _ := vfs.Split(e.path); e.path != "." && s.entries[dir] != nil {
			e.parent = s.entries[dir]
			e.parent.children = append(e.parent.children, e)
		}
		if e.before != nil {
			e.before.originalPaths = append(e.before.originalPaths, e)
		}
	}
}

// beneath gives the entries in a folder other than the root, at any depth.
func (s *Snapshot) descendants(dir string) []*pathEntry {
	position := func(path string) int {
		i, _ := slices.BinarySearchFunc(s.sorted, path, func(e *pathEntry, path string) int { return comparePaths(e.path, path) })
		return i
	}
	return s.sorted[position(dir+"/"):position(dir+"0")] // '0' follows '/'
}

func comparePaths(a, b string) int {
	switch {
	case a == b:
		return 0
	case a == ".":
		return -1
	case b == ".":
		return 1
	}
	return strings.Compare(a, b)
}

func within(name, dir string) bool {
	return hostpath.Within(name, dir)
}

// among is true of any name if there are no paths.
func among(name string, paths []string) bool {
	return len(paths) == 0 || slices.ContainsFunc(paths, func(dir string) bool { return within(name, dir) })
}

// OthersVersions says where to find the versions that someone else wrote between two of the session's changes to a path.
func (s *Snapshot) OthersVersions(paths []string) (messages []string) {
	for _, v := range s.interim {
		if _, err := os.Lstat(s.dir.backupPath(v.number)); err == nil && among(v.path, paths) && !s.isInGitDir(v.path) {
			messages = append(messages, fmt.Sprintf("someone else changed %s between the session's changes; their version is kept as %s",
				quote.Single(v.path), quote.Name(s.dir.backupPath(v.number))))
		}
	}
	return messages
}

func (s *Snapshot) isInGitDir(path string) bool {
	return s.Head() != "" || strings.Contains("/"+path, "/.git/")
}

// Mentions reports whether the journal has this very path.
func (s *Snapshot) HasEntry(path string) bool { return s.entries[path] != nil || s.temporaries[path] }

// Knows reports whether the session has had to do with path, or anything beneath it.
func (s *Snapshot) HasEntryAtOrBelow(path string) bool {
	for name := range s.entries {
		if within(name, path) {
			return true
		}
	}
	return false
}
