package gitrepo

import (
	"slices"
	"strings"
)

// abbreviated is how many digits of an object's name are shown.
const abbreviated = 7

// Head describes what a HEAD file points to, as in "main at 1a2b3c4", or returns "" if it cannot tell. read returns a
// file's content by its path in the git directory, or nil.
func Head(name string, read func(name string) []byte) string {
	value := strings.TrimSpace(string(read(name)))
	ref, isSymbolic := strings.CutPrefix(value, "ref: ")
	if isObjectName(value) {
		return "no branch at " + value[:abbreviated]
	}
	// A repository that keeps its refs in a reftable has refs/heads/.invalid in HEAD.
	if !isSymbolic || !strings.HasPrefix(ref, "refs/") || strings.Contains(ref, "..") || ref == "refs/heads/.invalid" {
		return ""
	}
	branch := strings.TrimPrefix(ref, "refs/heads/")
	if object := strings.TrimSpace(string(read(ref))); isObjectName(object) {
		return branch + " at " + object[:abbreviated]
	}
	for line := range strings.Lines(string(read("packed-refs"))) {
		if object, packed, _ := strings.Cut(strings.TrimSpace(line), " "); packed == ref && isObjectName(object) {
			return branch + " at " + object[:abbreviated]
		}
	}
	return branch + " with no commit"
}

// ObjectsNamedIn gives the objects that a ref, packed-refs or a reflog names.
func ObjectsNamedIn(text []byte) (objects []string) {
	for line := range strings.Lines(string(text)) {
		// A reflog's line starts with two object names. Its message may mention others, which need not exist.
		fields := strings.SplitN(strings.TrimSpace(line), " ", 3)
		for _, field := range fields[:min(len(fields), 2)] {
			if object := strings.TrimPrefix(field, "^"); isObjectName(object) && strings.Trim(object, "0") != "" {
				objects = append(objects, object)
			}
		}
	}
	return objects
}

func isObjectName(text string) bool {
	const sha1Digits, sha256Digits = 40, 64
	return (len(text) == sha1Digits || len(text) == sha256Digits) && strings.Trim(text, "0123456789abcdef") == ""
}

// Commit is a commit that a reflog records.
type Commit struct{ ID, Subject string }

// A reflog names an action by its command, and a step of a rebase in parentheses after that, as in "pull --rebase (pick)".
var (
	committingVerbs       = []string{"commit", "cherry-pick", "revert", "am"}
	committingRebaseSteps = []string{"pick", "reword", "edit", "squash", "fixup", "continue"}
)

// CommitsIn returns the commits that the lines of a reflog record as newly made.
func CommitsIn(reflog []byte) (commits []Commit) {
	for line := range strings.Lines(string(reflog)) {
		header, message, _ := strings.Cut(strings.TrimSpace(line), "\t")
		fields := strings.Fields(header)
		action, subject, _ := strings.Cut(message, ": ")
		verb, _, _ := strings.Cut(action, " ")
		isMerge := strings.HasPrefix(subject, "Merge made by")
		if isMerge {
			subject = action
		}
		_, step, _ := strings.Cut(action, " (")
		makesCommit := isMerge || slices.Contains(committingVerbs, verb) || slices.Contains(committingRebaseSteps, strings.TrimSuffix(step, ")"))
		if makesCommit && len(fields) > 1 && isObjectName(fields[1]) {
			commits = append(commits, Commit{fields[1][:abbreviated], subject})
		}
	}
	return commits
}
