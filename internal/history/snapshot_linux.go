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

// Snapshot compares one Part of a history with the present state of its tree. It serves one call of Differences, Plan or Undo.
type Snapshot struct {
	Part
	view View
	tree *tree.Tree
	// Warnings describe what the journal may be missing.
	Warnings []string

	entries map[string]*pathEntry
	// sorted has each folder before what is in it.
	sorted  []*pathEntry
	interim []interimVersion
	// unfinished are the paths with no entry that an undo has not finished with.
	unfinished map[string]bool
	// movedStamps are the stamps of the regular files that an undo has set out to move or link to another path.
	movedStamps []contentStamp
	// temporaries are the paths that the session created and removed, and that the journal describes more than once.
	temporaries map[string]bool
	gitDirs     []*gitDir
	// savedModes has the original modes of the folders that the undo has made accessible to their owner.
	savedModes map[string]uint32
}

// Read replays the part's journal, and returns a Snapshot for comparing it with t.
func (p Part) Read(t *tree.Tree, view View) (*Snapshot, error) {
	s := &Snapshot{Part: p, view: view, tree: t, savedModes: map[string]uint32{}}
	return s, s.load()
}

func (s *Snapshot) load() error {
	s.entries = nil // free the previous replay before the next is built
	s.sorted = nil
	r := newReplay(s.Part, s.view.Since)
	err := r.run()
	s.entries = r.entries
	s.interim = r.interim
	s.unfinished = r.unfinished
	s.movedStamps = r.movedStamps
	s.Warnings = r.warnings
	s.temporaries = map[string]bool{}
	for _, e := range s.entries {
		s.chooseVersion(e)
	}
	for _, e := range s.entries {
		s.keepParentsOf(e)
	}
	for name, e := range s.entries {
		cameAndWent := e.before == nil && e.after == nil && e.wasFoundAgain && !e.nameChangePending
		wasUndone := e.undoPending || e.undoStamp != nil
		if cameAndWent && !wasUndone && !e.wasRemovedByOthers {
			delete(s.entries, name)
			s.temporaries[name] = true
		}
	}
	return err
}

// keepParentsOf makes undo keep the folders above e that the session made, if e is to be restored to someone else's file.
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

// sortAndLink sorts the entries, and links each to its parent folder and to its earlier file.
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

// descendants returns the entries beneath a folder, at any depth. dir must not be the root.
func (s *Snapshot) descendants(dir string) []*pathEntry {
	position := func(path string) int {
		i, _ := slices.BinarySearchFunc(s.sorted, path, func(e *pathEntry, path string) int { return comparePaths(e.path, path) })
		return i
	}
	return s.sorted[position(dir+"/"):position(dir+"0")] // '0' follows '/'
}

// comparePaths orders paths by their bytes, with the root first.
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

// isSelectedBy reports whether name is at or beneath one of paths. An empty list selects every name.
func isSelectedBy(name string, paths []string) bool {
	return len(paths) == 0 || slices.ContainsFunc(paths, func(dir string) bool { return hostpath.Within(name, dir) })
}

// OthersVersions returns a message for each version that someone else wrote between two of the session's changes, with the path of
// its backup.
func (s *Snapshot) OthersVersions(paths []string) (messages []string) {
	for _, v := range s.interim {
		if _, err := os.Lstat(s.dir.backupPath(v.number)); err == nil && isSelectedBy(v.path, paths) && !s.isInGitDir(v.path) {
			messages = append(messages, fmt.Sprintf("someone else changed %s between the session's changes; their version is kept as %s",
				quote.Single(v.path), quote.Name(s.dir.backupPath(v.number))))
		}
	}
	return messages
}

func (s *Snapshot) isInGitDir(path string) bool {
	return s.Head() != "" || strings.Contains("/"+path, "/.git/")
}

// HasEntry reports whether the journal mentions exactly this path.
func (s *Snapshot) HasEntry(path string) bool { return s.entries[path] != nil || s.temporaries[path] }

// HasEntryAtOrBelow reports whether the journal mentions path, or anything beneath it.
func (s *Snapshot) HasEntryAtOrBelow(path string) bool {
	for name := range s.entries {
		if hostpath.Within(name, path) {
			return true
		}
	}
	return false
}
