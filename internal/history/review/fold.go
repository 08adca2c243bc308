// Package review shows a session's changes to a person, and takes them back. It is the back end of diff and undo.
package review

import (
	"cmp"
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

// The most ignored files, and the most commits, that one summary line lists.
const (
	maxListedFiles   = 3
	maxListedCommits = 5
)

// The values of an isDir argument.
const (
	asFolder = true
	asFile   = false
)

// Folds summarises, in one line a folder, the paths that nobody reviews one by one: those in a git directory, and those that git ignores.
// It is not safe for concurrent use.
type Folds struct {
	root    string
	ignorer *gitrepo.Ignorer
	folders map[string]*foldedFolder
}

// foldedFolder is the data for one folder's summary line.
type foldedFolder struct {
	isGit          bool
	count, deleted int
	// files are the first ignored files, in a folder that is not ignored itself.
	files []string
}

// NewFolds folds paths that are relative to root.
func NewFolds(root string) *Folds {
	return &Folds{root: root, ignorer: gitrepo.NewIgnorer(root), folders: map[string]*foldedFolder{}}
}

// Refresh makes later calls read the ignore files again.
func (f *Folds) Refresh() { f.ignorer = gitrepo.NewIgnorer(f.root) }

// Clear forgets the paths that have been folded.
func (f *Folds) Clear() { clear(f.folders) }

// IsEmpty reports whether nothing has been folded.
func (f *Folds) IsEmpty() bool { return len(f.folders) == 0 }

// Change is a change to one path, or a move between two.
type Change struct {
	Path, MovedFrom  string
	IsDir, IsDeleted bool
}

// Add folds a change, and reports whether it could. Both ends of a move must be foldable.
func (f *Folds) Add(c Change) bool {
	if c.MovedFrom != "" {
		if folder, _, _ := f.classify(c.MovedFrom, c.IsDir); folder == "" {
			return false
		}
	}
	folder, isGit, isLoneFile := f.classify(c.Path, c.IsDir)
	if folder == "" {
		return false
	}
	line := f.lineOf(folder)
	line.isGit = line.isGit || isGit
	line.count++
	if c.IsDeleted {
		line.deleted++
	}
	if base := path.Base(c.Path); isLoneFile && !slices.Contains(line.files, base) {
		line.files = append(line.files, base)
		slices.Sort(line.files)
		line.files = line.files[:min(len(line.files), maxListedFiles+1)]
	}
	return true
}

// AddCount folds a number of changes that lie somewhere in an ignored folder.
func (f *Folds) AddCount(dir string, count int) {
	folder, _, _ := f.classify(dir, asFolder)
	f.lineOf(cmp.Or(folder, dir)).count += count
}

func (f *Folds) lineOf(folder string) *foldedFolder {
	if f.folders[folder] == nil {
		f.folders[folder] = &foldedFolder{}
	}
	return f.folders[folder]
}

// AddOfUnknownType is Add for a change whose IsDir is not known. It is a folder if something in it has been folded, or if the disk says so.
func (f *Folds) AddOfUnknownType(c Change) bool {
	if folder, _, isLoneFile := f.classify(c.Path, asFile); folder != "" && !isLoneFile {
		return f.Add(c) // its type makes no difference
	}
	info, err := os.Lstat(filepath.Join(f.root, c.Path))
	c.IsDir = f.folders[c.Path] != nil || err == nil && info.IsDir()
	return f.Add(c)
}

// classify returns the folder whose summary line covers a path, or "" if none does. isLoneFile is set for an ignored file in a
// folder that is not ignored itself.
func (f *Folds) classify(name string, isDir bool) (folder string, isGit, isLoneFile bool) {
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

// GitDirOf returns the git directory that is or contains a path, or "". A path outside the root always lies in a linked worktree's
// git directory, since a session can change nothing else there.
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

// Lines returns a summary line for each folder. noun is what is counted, such as "path".
func (f *Folds) Lines(noun string, commits []timeline.Commit) (lines []string) {
	for _, folder := range slices.Sorted(maps.Keys(f.folders)) {
		line := f.folders[folder]
		text := quote.Name(folder+"/") + ": " + quote.Count(line.count, noun)
		if line.deleted > 0 && !line.isGit {
			text += fmt.Sprintf(" (%d deleted)", line.deleted) // git cannot bring these back
		}
		switch {
		case line.isGit:
			text += describeCommits(folder, commits)
		case len(line.files) > maxListedFiles:
			text += ", ignored by git: " + quote.List(line.files[:maxListedFiles], maxListedFiles) + " and more"
		case line.files != nil:
			text += ", ignored by git: " + quote.List(line.files, maxListedFiles)
		default:
			text += ", ignored by git"
		}
		lines = append(lines, text)
	}
	return lines
}

// describeCommits names the latest commits in a git directory, its submodules' included.
func describeCommits(gitDir string, all []timeline.Commit) string {
	var commits []string
	for _, c := range all {
		if GitDirOf(string(c.GitDir), asFolder) == gitDir {
			commits = append(commits, quote.Line(c.ID)+" "+quote.Single(string(c.Subject)))
		}
	}
	switch {
	case len(commits) == 0:
		return ""
	case len(commits) > maxListedCommits:
		return fmt.Sprintf(", with %d commits, the last %s", len(commits), strings.Join(commits[len(commits)-maxListedCommits:], ", "))
	}
	return ", with " + quote.Count(len(commits), "commit") + ": " + strings.Join(commits, ", ")
}
