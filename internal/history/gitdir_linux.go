package history

import (
	"path"
	"regexp"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// A repository is sound only if its refs, its index and its objects fit together, so a git directory is not undone path by path.
//
//   - Undo restores objects, and never removes one. The user's refs may need those that the session made.
//   - All the other files, here called members, are undone together or not at all.
//   - A repository that the session made is removed with its objects, if nobody else has touched it.

// gitDir is a git directory in which the session has changed something.
type gitDir struct {
	path string
	// ownsObjects is set if undo removes or moves the whole directory. Its objects are then members too.
	ownsObjects bool
	// members are the paths that are undone together or not at all.
	members []*pathEntry
	objects []*pathEntry

	// reason says why undo leaves the members alone.
	reason string
	// headBefore and headNow describe where HEAD points after the undo and at present. They are "" if that is unknown.
	headBefore, headNow string
}

// objectPaths matches the objects and their folders, relative to a git directory. It includes shared indexes and LFS files, which
// are also named by their content.
var objectPaths = regexp.MustCompile(`^(` +
	`objects(/[0-9a-f]{2}(/[0-9a-f]{38,62})?|/pack(/[a-z]+-[0-9a-f]+\.[a-z]+)?)?` +
	`|lfs(/objects(/.*)?)?` +
	`|sharedindex\.[0-9a-f]+` +
	`)$`)

// relativePath returns a path relative to the git directory.
func (g *gitDir) relativePath(path string) string {
	if g.path == "." {
		return path
	}
	return strings.TrimPrefix(path[len(g.path):], "/")
}

// findGitDirs assigns each entry to the git directory that contains it, as a member or as an object.
func (s *Snapshot) findGitDirs() {
	s.gitDirs = nil
	byFolder := map[string]*gitDir{}
	for _, e := range s.sorted {
		dir := e.path
		if !e.wasDir() && !e.isDirNow() {
			dir, _ = vfs.Split(e.path)
		}
		g := s.gitDirAt(dir, byFolder)
		switch {
		case g == nil || hostpath.Within(e.path, vfs.OwnFolder):
			continue
		case g.ownsObjects:
			g.members = append(g.members, e)
		case e.path == g.path:
			continue
		case objectPaths.MatchString(g.relativePath(e.path)) && (e.before != nil || e.currentFile == nil):
			e.isGitObject = true
			g.objects = append(g.objects, e)
		default:
			g.members = append(g.members, e)
		}
		e.git = g
	}
}

// gitDirAt returns the git directory that is or contains dir, or nil. byFolder caches the results.
func (s *Snapshot) gitDirAt(dir string, byFolder map[string]*gitDir) *gitDir {
	if g, isKnown := byFolder[dir]; isKnown {
		return g
	}
	var g *gitDir
	if dir != "." {
		g = s.gitDirAt(path.Dir(dir), byFolder)
	}
	if s.isGitDir(dir) {
		e := s.entries[dir]
		isNew := e != nil && !e.wasDir()
		hasMovedAway := e != nil && e.wasDir() && e.current == nil && e.before.currentPaths != nil
		// A new submodule's directory is undone with the superproject's, whose commits may refer to the submodule's.
		if g == nil || !isNew {
			g = &gitDir{path: dir, ownsObjects: isNew || hasMovedAway}
			s.gitDirs = append(s.gitDirs, g)
		}
	}
	byFolder[dir] = g
	return g
}

// isGitDir reports whether dir is or was a git directory. It recognises a bare repository and a submodule's by their top-level
// names.
func (s *Snapshot) isGitDir(dir string) bool {
	has := func(name string) bool {
		if s.entries[vfs.Join(dir, name)] != nil {
			return true
		}
		_, err := s.tree.Stat(vfs.Join(dir, name))
		return err == nil
	}
	return path.Base(dir) == ".git" || has("HEAD") && has("objects") && has("refs")
}

// isPackedByOthers reports whether e is an object that the session did not remove or rewrite, and that someone else's git gc has
// since removed.
func (e *pathEntry) isPackedByOthers() bool {
	return e.isGitObject && e.before != nil && e.after != nil && e.current == nil && !e.before.hasBackup() && e.before.currentPaths == nil
}

// needsObjectRestored reports whether the session removed or damaged an object.
func (e *pathEntry) needsObjectRestored() bool {
	switch {
	case e.before == nil || !e.isChanged || e.isPackedByOthers():
		return false
	case e.current == nil:
		return true
	}
	// git updates the mtime of an object that it reuses, so a new mtime alone is not damage.
	return !e.changedByOthers && (e.undoPending || e.before.hasBackup() || e.before.lostReason != "" || e.before.initial.Mode != e.current.Mode)
}
