// Package review shows a session's changes to a person, and takes them back. It is the back end of diff and undo.
package review

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history/timeline"
)

// How many of a folder's ignored files, and of a repository's commits, a line names.
const (
	namedFiles   = 3
	namedCommits = 5
)

// Folds gathers the paths that nobody reviews one by one: those in a git directory, and those that git ignores.
// It is not safe for concurrent use.
type Folds struct {
	root    string
	ignorer *gitrepo.Ignorer
	folders map[string]*fold
}

// fold is one folder's line.
type fold struct {
	isGit bool
	count int
	// files are the first ignored files, in a folder that is not ignored itself.
	files []string
}

// NewFolds folds paths that are relative to root.
func NewFolds(root string) *Folds {
	return &Folds{root: root, ignorer: gitrepo.NewIgnorer(root), folders: map[string]*fold{}}
}

// Refresh has the ignore files read again.
func (f *Folds) Refresh() { f.ignorer = gitrepo.NewIgnorer(f.root) }

// Clear starts the counts afresh.
func (f *Folds) Clear() { clear(f.folders) }

// IsEmpty reports whether nothing has been folded.
func (f *Folds) IsEmpty() bool { return len(f.folders) == 0 }

// Add folds a change to a path, or a move between two, and reports whether it could. Both ends of a move must be foldable.
func (f *Folds) Add(name, movedFrom string, isDir bool) bool {
	if movedFrom != "" {
		if folder, _, _ := f.classify(movedFrom, isDir); folder == "" {
			return false
		}
	}
	folder, isGit, isLoose := f.classify(name, isDir)
	if folder == "" {
		return false
	}
	line := f.folders[folder]
	if line == nil {
		line = &fold{isGit: isGit}
		f.folders[folder] = line
	}
	line.count++
	if base := path.Base(name); isLoose && !slices.Contains(line.files, base) {
		line.files = append(line.files, base)
		slices.Sort(line.files)
		line.files = line.files[:min(len(line.files), namedFiles+1)]
	}
	return true
}

// AddPresent is Add for a path whose type is not known. It is a folder if something in it has been folded, or if the disk says so.
func (f *Folds) AddPresent(name, movedFrom string) bool {
	if folder, _, isLoose := f.classify(name, false); folder != "" && !isLoose {
		return f.Add(name, movedFrom, false) // its type makes no difference
	}
	info, err := os.Lstat(filepath.Join(f.root, name))
	return f.Add(name, movedFrom, f.folders[name] != nil || err == nil && info.IsDir())
}

// place gives the folder whose line a path belongs to, or "". isLoose is true of an ignored file in a folder that is not.
func (f *Folds) classify(name string, isDir bool) (folder string, isGit, isLoose bool) {
	gitDir := GitDirOf(name, isDir)
	highest, isIgnored := f.ignorer.Ignored(name, isDir)
	switch {
	case gitDir != "" && (!isIgnored || len(highest) >= len(gitDir)):
		return gitDir, true, false
	case isIgnored && highest == name && !isDir:
		return path.Dir(name), false, true
	}
	return highest, false, false
}

// GitDirOf gives the git directory that is or holds a path, or "". Outside the root, only a linked worktree's can be changed.
func GitDirOf(name string, isDir bool) string {
	names := strings.Split(name, "/")
	isOutside := names[0] == ".."
	for i, each := range names {
		isLast := i == len(names)-1
		if each == ".git" && (!isLast || isDir) || isOutside && strings.HasSuffix(each, ".git") {
			return path.Join(names[:i+1]...)
		}
	}
	if first := slices.IndexFunc(names, func(each string) bool { return each != ".." }); isOutside && first >= 0 {
		return path.Join(names[:first+1]...)
	}
	return ""
}

// Lines gives one for each folder. noun is what is counted, such as "path".
func (f *Folds) Lines(noun string, commits []timeline.Commit) (lines []string) {
	for _, folder := range slices.Sorted(maps.Keys(f.folders)) {
		line := f.folders[folder]
		text := quote.Name(folder+"/") + ": " + quote.Count(line.count, noun)
		switch {
		case line.isGit:
			text += commitsText(folder, commits)
		case len(line.files) > namedFiles:
			text += ", ignored by git: " + quote.List(line.files[:namedFiles], namedFiles) + " and more"
		case line.files != nil:
			text += ", ignored by git: " + quote.List(line.files, namedFiles)
		default:
			text += ", ignored by git"
		}
		lines = append(lines, text)
	}
	return lines
}

// commitsText names the latest commits in a git directory, its submodules' included.
func commitsText(gitDir string, all []timeline.Commit) string {
	var commits []string
	for _, c := range all {
		if GitDirOf(string(c.GitDir), true) == gitDir {
			commits = append(commits, quote.Line(c.ID)+" "+quote.Single(string(c.Subject)))
		}
	}
	switch {
	case len(commits) == 0:
		return ""
	case len(commits) > namedCommits:
		return fmt.Sprintf(", with %d commits, the last %s", len(commits), strings.Join(commits[len(commits)-namedCommits:], ", "))
	}
	return ", with " + quote.Count(len(commits), "commit") + ": " + strings.Join(commits, ", ")
}
