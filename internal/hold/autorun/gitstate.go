package autorun

// This file judges the files in which git keeps the state of a command that has stopped halfway.

import (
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

// isState reports whether a name in a git directory is an index, or one that this file judges.
func isState(name string) bool {
	return IsCommandState(name) || isIndexName(name) || name == "MERGE_RR"
}

// mergeStrategies are git's own. With any other name, git runs a program called git-merge-NAME.
var mergeStrategies = []string{"ort", "recursive", "resolve", "octopus", "ours", "subtree"}

// applyOptions matches those that git am keeps for git apply, and that name no file.
var applyOptions = pattern(`^( '(-q|-[Cp]\d+|--reject|--ignore-(space-change|whitespace)|--whitespace=[\w-]+)')*\n?$`)

func isHarmlessState(name string, content []byte) bool {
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
	return false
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
