package history

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Someone else can build on the session's work in a repository without changing any file that the session changed.
// This file detects that, so that undo does not remove the work they depend on.

// objectCaches matches the files that git derives from its objects. An old one may name an object that has been pruned since.
var objectCaches = regexp.MustCompile(`^objects/(info/(packs|commit-graphs?(/.*)?)|pack/multi-pack-index.*)$`)

// describesObjects reports whether e is a file that describes the object store. Undo leaves new objects in place, so it must leave
// such a file too.
func (p *plan) describesObjects(g *gitDir, e *pathEntry) bool {
	name := g.relativePath(e.path)
	if objectCaches.MatchString(name) {
		_, err := p.tree.Stat(path.Join(g.path, "objects"))
		return err == nil
	}
	if name != "shallow" && name != "objects/info/alternates" {
		return false
	}
	// Each line of these two files names a shallow commit or another object store. A ref to what the session fetched needs the new
	// lines.
	before := strings.Fields(string(readAll(p.openBefore(e.path))))
	now := strings.Fields(string(readAll(p.openCurrent(e.path))))
	slices.Sort(before)
	return slices.ContainsFunc(now, func(line string) bool {
		_, wasThere := slices.BinarySearch(before, line)
		return !wasThere
	})
}

// findUseByOthers looks for a worktree in which someone else has committed or switched branches, and whose index or commit the
// undo would change. It returns a planned member to skip and the reason, or nil.
func (p *plan) findUseByOthers(g *gitDir) (*pathEntry, string) {
	since, isKnown := g.firstWrite()
	if !isKnown || g.ownsObjects {
		return nil, ""
	}
	// If the session was itself an undo, the files that it wrote have mtimes from before it began.
	if since.Before(p.metadata.Begun) {
		since = p.metadata.Begun
	}
	for _, dir := range p.worktreeDirs(g) {
		head := path.Join(dir, "HEAD")
		if !p.isNewerAndStays(path.Join(g.path, head), since) && !p.isNewerAndStays(path.Join(g.path, dir, "logs/HEAD"), since) {
			continue
		}
		before, now := p.resolveHead(g, head)
		if before != now {
			return g.firstPlanned(), "someone else has checked out " + now + " since"
		}
		if index := p.entries[path.Join(g.path, dir, "index")]; index != nil && index.isPlanned && !p.isOnlyRefreshed(index) {
			return index, "someone else has committed or switched branches since"
		}
	}
	return nil, ""
}

// isOnlyRefreshed reports whether a git index has the same entries as before the session.
func (p *plan) isOnlyRefreshed(index *pathEntry) bool {
	before, existed := readIndexEntries(p.openBefore(index.path))
	now, exists := readIndexEntries(p.openCurrent(index.path))
	return existed && exists && slices.Equal(before, now)
}

// firstWrite returns the oldest mtime among the planned members that the session wrote.
func (g *gitDir) firstWrite() (first time.Time, isKnown bool) {
	for _, e := range g.members {
		if !e.isPlanned || e.after == nil || !e.after.lastStamp.isRegular() || !e.after.wasWritten {
			continue
		}
		written := e.after.lastStamp.Mtime.time()
		if !isKnown || written.Before(first) {
			first = written
			isKnown = true
		}
	}
	return first, isKnown
}

func (g *gitDir) firstPlanned() *pathEntry {
	return g.members[slices.IndexFunc(g.members, func(e *pathEntry) bool { return e.isPlanned })]
}

// worktreeDirs gives the folders of a git directory that have a HEAD and an index of their own.
func (p *plan) worktreeDirs(g *gitDir) []string {
	dirs := []string{"."}
	_ = p.tree.ReadDir(path.Join(g.path, "worktrees"), func(e vfs.Entry) bool { // most repositories have no such folder
		dirs = append(dirs, path.Join("worktrees", e.Name))
		return true
	})
	return dirs
}

// isNewerAndStays reports whether a file was written after moment by someone other than the session, so that undo leaves it.
func (p *plan) isNewerAndStays(name string, moment time.Time) bool {
	if e := p.entries[name]; e != nil && !e.isUntouched() {
		return false
	}
	attr, err := p.tree.Stat(name)
	return err == nil && time.Unix(attr.Mtime.Sec, attr.Mtime.Nsec).After(moment)
}

// explainOthersCommit replaces the reason for skipping a git directory with a clearer one, if the cause is someone else's commit.
func (p *plan) explainOthersCommit(g *gitDir) {
	reflog := p.entries[path.Join(g.path, path.Dir(p.headName(g)), "logs/HEAD")]
	if g.reason == "" || p.force || reflog == nil || !reflog.changedByOthers || reflog.after == nil {
		return
	}
	text := readAll(p.openCurrent(reflog.path))
	commits := gitrepo.CommitsIn(text[min(reflog.after.lastStamp.Size, int64(len(text))):])
	if len(commits) > 0 {
		last := commits[len(commits)-1]
		g.reason = fmt.Sprintf("someone else has committed since, last %s %.80s; --force would take that off its branch too",
			last.ID, quote.Single(last.Subject))
	}
}
