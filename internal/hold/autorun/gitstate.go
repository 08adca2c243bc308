package autorun

// This file judges the files in which git keeps its index, and the state of a command that has stopped halfway.

import (
	"bytes"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
)

// commandFolders exist in a git directory only while a rebase, a cherry-pick or the like is under way.
var commandFolders = []string{"rebase-merge", "rebase-apply", "sequencer"}

// IsCommandState reports whether a path has the name of a file in one of those folders.
func IsCommandState(file string) bool {
	return slices.Contains(commandFolders, path.Base(path.Dir(file)))
}

// IsIndex reports whether a path has the name of an index, or of the shared part of a split one.
func IsIndex(file string) bool {
	name := path.Base(file)
	return name == "index" || strings.HasPrefix(name, "sharedindex.")
}

// isState reports whether a name in a git directory is one that this file judges.
func isState(name string) bool {
	return IsCommandState(name) || IsIndex(name) && path.Dir(name) == "." || name == "MERGE_RR"
}

// mergeStrategies are git's own. With any other name, git runs a program called git-merge-NAME.
var mergeStrategies = []string{"ort", "recursive", "resolve", "octopus", "ours", "subtree"}

// applyOptions matches those that git am keeps for git apply, and that name no file.
var applyOptions = pattern(`^( '(-q|-[Cp]\d+|--reject|--ignore-(space-change|whitespace)|--whitespace=[\w-]+)')*\n?$`)

func (f *Finder) isHarmlessState(gitDir, name string, content []byte) bool {
	switch name {
	case "rebase-merge/git-rebase-todo":
		return everyLine(content, isHarmlessTodoLine)
	case "rebase-merge/strategy":
		return slices.Contains(mergeStrategies, strings.TrimSuffix(string(content), "\n"))
	case "rebase-apply/apply-opt":
		return applyOptions().Match(content)
	case "sequencer/opts":
		return hasOnlyGitsStrategies(content)
	case "MERGE_RR":
		return len(content) == 0 // at the next commit, git copies each file that it names into the git directory
	}
	return IsIndex(name) && f.isSafeIndex(gitDir, bytes.NewReader(content))
}

func (f *Finder) isSafeIndex(gitDir string, index io.Reader) bool {
	entries, _ := gitrepo.ParseConfig(f.host.read(f.host.commonDirOf(f.host.absolute(gitDir)), "config")) // git stops at a damaged one
	format := "sha1"
	for _, e := range entries {
		if e.Name() == objectFormatKey {
			format = e.Value
		}
	}
	return gitrepo.IsSafeIndex(index, format == "sha256")
}

// MayBecomeIndex reports whether a file of the host's can be renamed to an index as it is. That spares most git commands a private copy.
func (f *Finder) MayBecomeIndex(source, index string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refresh()
	held := f.find(index, File, f.isGitDir)
	if held == nil || held.gitDir != path.Dir(index) || !IsIndex(index) || f.mayStillChange(source) {
		return false
	}
	file, _, err := f.host.tree.OpenContent(source)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // only read
	return f.isSafeIndex(held.gitDir, file)
}

var todoCommands = []string{
	"pick", "p", "reword", "r", "edit", "e", "squash", "s", "fixup", "f", "break", "b", "drop", "d",
	"label", "l", "reset", "t", "merge", "m", "update-ref", "u", "revert", "noop",
}

// isHarmlessTodoLine accepts a command other than exec, and a line that starts with no letter, which is a comment or a mistake.
func isHarmlessTodoLine(line string) bool {
	words := strings.Fields(line)
	return len(words) == 0 || words[0][0] < 'a' || words[0][0] > 'z' || slices.Contains(todoCommands, words[0])
}

func hasOnlyGitsStrategies(text []byte) bool {
	entries, err := gitrepo.ParseConfig(text)
	return err == nil && gitrepo.IsPlainConfig(text) && !slices.ContainsFunc(entries, func(e gitrepo.ConfigEntry) bool {
		return e.Key == "strategy" && !slices.Contains(mergeStrategies, e.Value)
	})
}
