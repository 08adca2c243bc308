package autorun

import (
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

const (
	// What has been read counts for baseTTL, and longer if it took longer to read.
	baseTTL       = time.Second
	ttlPerEntry   = 100 * time.Microsecond
	ttlPerLevel   = 20 * time.Millisecond
	ttlPerProject = 10 * time.Millisecond
	// maxSurveyed bounds the folders that are read before the first change. The root's own subfolders are read in any case.
	maxSurveyed = 2000
	maxFolders  = 100_000
	// maxSettingsEntries bounds the search of one folder of settings, such as .claude.
	maxSettingsEntries = 2000
)

const head = "HEAD"

// folder is what is known of one directory in the tree.
type folder struct {
	// isGitDir says that git might take it for one, so that its config and hooks are held. It does not say that they are harmless.
	isGitDir bool
	expires  time.Time
}

// names are the paths in the tree that held files lead to.
type names struct {
	// held has the reason for each path that is held with all beneath it, and steps for each on the way to one.
	held, steps map[string]string
	// gitDirs are the directories that a pointer names.
	gitDirs map[string]bool
}

func newNames() *names {
	return &names{held: map[string]string{}, steps: map[string]string{}, gitDirs: map[string]bool{}}
}

func (n *names) add(other *names) {
	maps.Copy(n.held, other.held)
	maps.Copy(n.steps, other.steps)
	maps.Copy(n.gitDirs, other.gitDirs)
}

func (n *names) equal(other *names) bool {
	return other != nil && maps.Equal(n.held, other.held) && maps.Equal(n.steps, other.steps) && maps.Equal(n.gitDirs, other.gitDirs)
}

// find says why a change to a path is held, or gives nil.
func (n *names) find(file string, change Change) *Hold {
	if reason := n.held[file]; reason != "" {
		return &Hold{Reason: reason}
	}
	if len(n.held) > 0 {
		for dir := range ancestors(file) {
			if reason := n.held[dir]; reason != "" {
				return &Hold{Reason: reason}
			}
		}
	}
	if reason := n.steps[file]; reason != "" && change != Dir {
		return &Hold{Reason: reason, isOnlyOnTheWay: true}
	}
	return nil
}

// refresh reads what is out of date. Each exported method that asks what is held calls it first.
func (f *Finder) refresh() {
	if pipeline := f.options.Pipeline(); pipeline != f.pipeline {
		f.pipeline = pipeline
		f.survey()
	} else if time.Now().Before(f.refreshAt) {
		return
	} else {
		for _, dir := range slices.Collect(maps.Keys(f.projects)) {
			f.readProject(dir)
		}
	}
	f.refreshAt = time.Now().Add(baseTTL + time.Duration(len(f.projects))*ttlPerProject)
}

// survey reads the folders above the tree, and those nearest its top.
func (f *Finder) survey() {
	f.folders = map[string]folder{}
	f.projects = map[string]*names{}
	f.named = newNames()
	for dir := f.host.dir; dir != "/"; {
		dir = filepath.Dir(dir)
		f.readProject(dir)
	}
	queue := f.readFolder(".")
	limit := max(maxSurveyed, len(queue))
	for i := 0; i < min(len(queue), limit); i++ {
		queue = append(queue, f.readFolder(queue[i])...)
	}
}

func (f *Finder) folder(dir string) folder {
	if known, isKnown := f.folders[dir]; !isKnown || time.Now().After(known.expires) {
		f.readFolder(dir)
	}
	return f.folders[dir]
}

func (f *Finder) isGitDir(dir string) bool {
	return f.folder(dir).isGitDir || f.named.gitDirs[dir]
}

// readFolder reads a directory of the tree. It gives the subfolders that may hold projects.
func (f *Finder) readFolder(dir string) (subfolders []string) {
	entries, isGitDir := f.readProject(f.host.absolute(dir))
	if len(f.folders) == maxFolders {
		clear(f.folders)
	}
	isGitDir = isGitDir || path.Base(dir) == ".git"
	ttl := baseTTL + time.Duration(len(entries))*ttlPerEntry + time.Duration(strings.Count(dir, "/"))*ttlPerLevel
	f.folders[dir] = folder{isGitDir: isGitDir, expires: time.Now().Add(ttl)}
	for _, e := range entries {
		sub := vfs.Join(dir, e.Name())
		isGits := e.Name() == ".git" || isGitDir && slices.Contains(gitsOwnFolders, e.Name())
		if e.IsDir() && !isGits && guard.DependencyFolder(sub+"/") == "" {
			subfolders = append(subfolders, sub)
		}
	}
	return subfolders
}

// probedNames are looked for in a directory that cannot or need not be listed.
var probedNames = []string{".git", head, ".claude", ".mcp.json", ".codex", ".gemini", ".opencode", "opencode.json", "opencode.jsonc"}

// entriesOf lists a directory in the tree. For one above the tree, or one that can be entered but not listed, it tries the usual names.
func (f *Finder) entriesOf(dir string) (entries []fs.DirEntry) {
	if inside, ok := f.host.inTree(dir); ok {
		if attr, err := f.host.tree.Stat(inside); err != nil || !attr.IsDir() {
			return nil
		}
		if entries, err := f.host.list(dir); err == nil {
			return entries
		}
	}
	for _, name := range probedNames {
		if kind := f.host.kind(filepath.Join(dir, name)); kind != absent {
			entries = append(entries, probedEntry{name: name, kind: kind})
		}
	}
	return entries
}

// readProject finds what the held files in a directory name, and records that. dir is absolute.
func (f *Finder) readProject(dir string) (entries []fs.DirEntry, isGitDir bool) {
	entries = f.entriesOf(dir)
	s := scan{Finder: f, project: dir}
	for _, e := range entries {
		switch name := e.Name(); {
		case name == ".git":
			s.addWorkTree(dir)
		case name == head || name == "worktrees" && f.hasLinkedWorktree(dir):
			isGitDir = true
		case e.Type() == fs.ModeSymlink || strings.HasPrefix(name, ".") || strings.Contains(name, ".json"):
			s.addSettings(name, e.Type())
		}
	}
	if isGitDir && filepath.Base(dir) != ".git" {
		s.addGitDir(dir, "")
	}
	f.setProject(dir, s.found)
	return entries, isGitDir
}

func (f *Finder) setProject(dir string, found *names) {
	earlier := f.projects[dir]
	if found == nil {
		delete(f.projects, dir)
	} else {
		f.projects[dir] = found
	}
	switch {
	case earlier == nil && found != nil:
		f.named.add(found)
	case earlier != nil && !earlier.equal(found):
		f.named = newNames()
		for _, project := range f.projects {
			f.named.add(project)
		}
	}
}

// hasLinkedWorktree reports whether a directory is the common one of a linked worktree, for which it needs no HEAD.
func (f *Finder) hasLinkedWorktree(dir string) bool {
	worktrees := f.host.real(dir, "worktrees")
	entries, _ := f.host.list(worktrees) // it may be a file
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return f.host.has(f.host.real(worktrees, e.Name()), "commondir") })
}

// scan collects what one folder's files name.
type scan struct {
	*Finder
	// project is the folder's absolute path.
	project string
	// found is nil until a file has been read that could name something.
	found *names
	// visited counts the entries of settings folders, and the git files, that have been looked at.
	visited int
}

func (s *scan) names() *names {
	if s.found == nil {
		s.found = newNames()
	}
	return s.found
}

// addSteps holds the names on the way from start along path, and gives where that ends.
func (s *scan) addSteps(start, path, reason string) (end string) {
	end, steps := s.host.resolve(start, path)
	for _, step := range steps {
		if inside, ok := s.host.inTree(step); ok && inside != "." {
			s.names().steps[inside] = reason
		}
	}
	return end
}

// addTarget holds what path leads to from start, with the way there, and gives that.
func (s *scan) addTarget(start, path, reason string) (end string) {
	end = s.addSteps(start, path, reason)
	if inside, ok := s.host.inTree(end); ok {
		s.names().held[inside] = reason
	}
	return end
}

// describe names a file of the host's in a reason.
func (s *scan) describe(file string) string {
	if inside, ok := s.host.inTree(file); ok {
		return quote.Single(inside)
	}
	return "a " + quote.Single(filepath.Base(file)) + " outside the root"
}

// probedEntry is the entry of a directory that was not listed.
type probedEntry struct {
	fs.DirEntry
	name string
	kind fs.FileMode
}

func (e probedEntry) Name() string      { return e.name }
func (e probedEntry) Type() fs.FileMode { return e.kind }
func (e probedEntry) IsDir() bool       { return e.kind.IsDir() }
