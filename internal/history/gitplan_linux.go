package history

import (
	"io"
	"os"
	"path"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
)

// maxGitFileSize bounds a ref, a reflog or packed-refs that is read.
const maxGitFileSize = 256 << 20

// prepareGitDir clears isChanged on the paths whose differences do not change the repository, such as new objects and a refreshed
// index.
func (p *plan) prepareGitDir(g *gitDir) {
	for _, e := range g.objects {
		e.isChanged = e.needsObjectRestored()
		e.changedByOthers = false
		e.editedByBoth = false
	}
	hasChanges := false
	for _, e := range g.members {
		isRefreshed := false
		switch {
		case path.Base(e.path) == "FETCH_HEAD" && !g.ownsObjects && (e.changedByOthers || e.editedByBoth):
			// Editors fetch in the background, and nothing depends on this file.
			e.isChanged = false
			e.editedByBoth = false
		case !g.ownsObjects && p.describesObjects(g, e):
			e.isChanged = false
			e.editedByBoth = false
		case mayBeGitIndex(e.path) && e.isChanged && e.current != nil:
			isRefreshed = p.classifyIndex(g, e)
		}
		hasChanges = hasChanges || e.isChanged && !isRefreshed
	}
	for _, e := range g.members {
		e.isChanged = e.isChanged && hasChanges
	}
}

// classifyIndex reports whether a git index still has its earlier entries. It also clears changedByOthers if someone else has only
// refreshed the index.
func (p *plan) classifyIndex(g *gitDir, e *pathEntry) (isRefreshed bool) {
	now, isIndex := readIndexEntries(p.openCurrent(e.path))
	if !isIndex {
		return false
	}
	before, existed := readIndexEntries(p.openBefore(e.path))
	isRefreshed = existed && slices.Equal(before, now)
	if !e.changedByOthers {
		return isRefreshed
	}
	switch {
	case isRefreshed || e.matchesUndoIndex(gitrepo.Digest(now)):
		e.changedByOthers = false
	case e.after != nil && e.after.indexDigest != "":
		e.changedByOthers = gitrepo.Digest(now) != e.after.indexDigest
	case p.metadata.V == 1:
		e.changedByOthers = !p.isAllSessionsWork(g, before, now)
	}
	return isRefreshed
}

// readIndexEntries takes the results of an open, parses the file as a git index, and closes it. It returns false if either step
// fails.
func readIndexEntries(file *os.File, err error) ([]gitrepo.Staged, bool) {
	if err != nil {
		return nil, false
	}
	defer file.Close() //nolint:errcheck // only read
	return gitrepo.ReadStaged(file)
}

// isAllSessionsWork guesses whether the session made all the changes to an index, for a version 1 journal, which has no digests.
// The session must have written each newly staged object, and removed each file that is no longer staged.
func (p *plan) isAllSessionsWork(g *gitDir, before, now []gitrepo.Staged) bool {
	earlier := map[string]gitrepo.Staged{}
	for _, s := range before {
		earlier[s.Path] = s
	}
	for _, s := range now {
		if earlier[s.Path] != s && p.entries[g.loosePath(s.Object)] == nil {
			return false
		}
		delete(earlier, s.Path)
	}
	for name := range earlier {
		if e := p.entries[path.Join(path.Dir(g.path), name)]; e == nil || e.after != nil {
			return false
		}
	}
	return true
}

// checkGitDir skips all of a git directory's members, unless undoing all of them gives a consistent repository.
func (p *plan) checkGitDir(g *gitDir) {
	first := slices.IndexFunc(g.members, func(e *pathEntry) bool { return e.isPlanned })
	if first < 0 {
		return
	}
	for _, e := range g.members {
		if (e.editedByBoth || e.wasRemovedByOthers) && !p.force {
			p.skip(e, "someone else changed it during the session; --force overrides that")
			return
		}
	}
	if e, why := p.findUseByOthers(g); e != nil && !p.force {
		p.skip(e, why)
		g.reason = why + "; --force overrides that" // without a member's name, as no one file is the cause
		return
	}
	if e, object := p.findMissingObject(g); e != nil {
		p.skip(e, "it named the object "+object+", which is gone")
	}
}

// readAll takes the results of an open, reads the file, and closes it. It returns nil if the open failed.
func readAll(file *os.File, err error) []byte {
	if err != nil {
		return nil
	}
	defer file.Close() //nolint:errcheck // only read
	text, _ := io.ReadAll(io.LimitReader(file, maxGitFileSize))
	return text
}

// readHeads records where HEAD points, for the report. Call it before anything is undone.
func (p *plan) readHeads(g *gitDir) {
	g.headBefore, g.headNow = p.resolveHead(g, p.headName(g))
}

// headName is the path of the root's own HEAD in a git directory.
func (p *plan) headName(g *gitDir) string {
	if g.path == "." && p.Head() != "" {
		return p.Head()
	}
	return "HEAD"
}

// resolveHead describes where a HEAD file will point after the undo, and where it points now.
func (p *plan) resolveHead(g *gitDir, head string) (before, now string) {
	before = gitrepo.Head(head, func(name string) []byte { return readAll(p.openBefore(path.Join(g.path, name))) })
	now = gitrepo.Head(head, func(name string) []byte { return readAll(p.openCurrent(path.Join(g.path, name))) })
	return before, now
}
