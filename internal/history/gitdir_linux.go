package history

import (
	"path"
	"regexp"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// A repository is sound only if its refs, its index and its objects fit together, so a git directory is not undone path by path.
//
//   - Its objects are only ever added to. The person's refs may need those that the session made.
//   - The rest goes back whole or not at all.
//   - A repository that the session made goes with its objects, if nobody else has touched it.

// gitDir is a git directory in which the session has changed something.
type gitDir struct {
	path string
	// ownsObjects says that the directory as a whole comes or goes, so its objects are members too.
	ownsObjects bool
	// members go back together.
	members []*pathEntry
	objects []*pathEntry

	// reason is why the members are left alone.
	reason string
	// headBefore and headNow say where HEAD leads, or are "".
	headBefore, headNow string
}

// objectPaths matches, from the top of a git directory, its objects and the folders for them.
// A split index's shared part and a large file are also named for their content.
var objectPaths = regexp.MustCompile(`^(objects(/[0-9a-f]{2}(/[0-9a-f]{38,62})?|/pack(/[a-z]+-[0-9a-f]+\.[a-z]+)?)?|lfs(/objects(/.*)?)?|sharedindex\.[0-9a-f]+)$`)

// name gives a path as seen from the top of the git directory.
func (g *gitDir) relativePath(path string) string {
	if g.path == "." {
		return path
	}
	return strings.TrimPrefix(path[len(g.path):], "/")
}

// findGitDirs ties each entry to the git directory that it lies in.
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
		case g == nil || within(e.path, vfs.OwnFolder):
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
		// A new submodule's directory goes with the superproject's, whose commits may name its own.
		if g == nil || !isNew {
			g = &gitDir{path: dir, ownsObjects: isNew || hasMovedAway}
			s.gitDirs = append(s.gitDirs, g)
		}
	}
	byFolder[dir] = g
	return g
}

// isGitDir also knows a bare repository and a submodule's, by what they have or had at their top.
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

// isPackedByOthers is true of an object that the session only looked at, and that someone else's gc has since removed.
func (e *pathEntry) isPackedByOthers() bool {
	return e.isGitObject && e.before != nil && e.after != nil && e.current == nil && !e.before.hasBackup() && e.before.currentPaths == nil
}

// needsObjectBack reports whether the session has removed or spoilt an object.
func (e *pathEntry) needsObjectRestored() bool {
	switch {
	case e.before == nil || !e.isChanged || e.isPackedByOthers():
		return false
	case e.current == nil:
		return true
	}
	// git sets the time of an object that it needs again, which is no damage.
	return !e.changedByOthers && (e.undoPending || e.before.hasBackup() || e.before.lostReason != "" || e.before.initial.Mode != e.current.Mode)
}
