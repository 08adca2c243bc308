// Package shellparse reads a command line for what it would run, and the paths that it would use.
//
// It runs nothing and opens nothing. It sees only the text of the line, and not the contents of variables,
// scripts or programs. It therefore catches mistakes, but cannot stop deliberate evasion.
package shellparse

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/sandboxfs/sandboxfs/groups"
)

const (
	// maxLine is twice what Linux lets one argument of sh -c hold.
	maxLine = 256 << 10
	// maxText limits the total size of a line and all text derived from it: nested scripts, commands and paths.
	maxText  = 8 * maxLine
	maxWords = 20_000
	// maxDepth is in nodes of the syntax tree, and maxFrames in calls on the stack.
	maxDepth  = 1000
	maxFrames = 5000
)

var (
	errTooLong = fmt.Errorf("it has more than %d KiB or %d words", maxLine>>10, maxWords)
	errTooDeep = errors.New("it is nested too deeply")
)

// Line is what a command line would do.
type Line struct {
	// Commands have their quoting removed. A wrapped command, such as "sudo rm x", is listed with and without the wrapper.
	Commands []string
	// Programs are the last names of the programs that Commands run, each once. A name that is known only at run time holds "${_}".
	Programs []string
	// Danger describes the first dangerous command, in words that follow "it would".
	Danger string
	Uses   []Use
	// Revealed are the paths, relative to a home directory, that would be printed, copied or sent.
	Revealed []string
}

// Use is something that would be done to a path.
type Use struct {
	// Path is absolute, starts with ~, or is from the working directory.
	Path string
	// Op is the operation on a path that exists. Edit and Append create one that does not.
	Op groups.Op
	// Inside applies if Path is a directory. The operation is then on this name within it, as in "cp file dir".
	Inside string
	// Glob says that the last name is a pattern.
	Glob bool
}

// Folders are where a line starts, and what ~ stands for. Each is absolute or unknown.
type Folders struct{ Dir, Home string }

// Read reads a line in Bash's language.
func Read(line string, at Folders) (*Line, error) {
	if len(line) > maxLine {
		return nil, errTooLong
	}
	r := reader{at: at, made: map[string]bool{}, programs: map[string]bool{}}
	r.readScript(line)
	if r.err != nil {
		return nil, r.err
	}
	return &r.Line, nil
}

// reader holds the state of the analysis of one line. It stops at its first error.
type reader struct {
	Line
	err error
	// dir is the directory that cd has changed to. It is "" before any cd.
	dir string
	at  Folders
	// made are the folders that the line has made so far.
	made map[string]bool
	// programs is the set of Line.Programs.
	programs map[string]bool
	// spliced means that downloaded or decoded text was substituted into the current script.
	spliced bool
	// input is what the current command reads, and output is what the last command wrote.
	input, output stream
	// These are counted against maxText, maxWords and maxDepth.
	text, words, depth int
}

// stream is what is known of the bytes between two commands.
type stream struct {
	// text is set if the bytes appear literally in the line.
	text string
	// unseen means that the bytes were downloaded or decoded.
	unseen bool
}

func (r *reader) fail(err error) { r.err = cmp.Or(r.err, err) }

func (r *reader) warn(danger string) { r.Danger = cmp.Or(r.Danger, danger) }

// countText counts text against the size limits, and reports whether the analysis may continue.
func (r *reader) countText(text string) bool {
	r.text += len(text)
	if r.text > maxText || r.words > maxWords {
		r.fail(errTooLong)
	}
	return r.err == nil
}

func (r *reader) readScript(text string) {
	if !r.countText(text) {
		return
	}
	file, err := syntax.NewParser().Parse(stackLimitedReader{strings.NewReader(text)}, "")
	if err != nil {
		r.fail(err)
		return
	}
	r.walk(file)
}

// stackLimitedReader fails once the call stack is deep. The parser recurses without a limit, but reads a KiB at a time,
// so a failed read stops it. A stack overflow cannot be recovered from, and would end the session.
type stackLimitedReader struct{ io.Reader }

func (s stackLimitedReader) Read(buf []byte) (int, error) {
	if runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		return 0, errTooDeep
	}
	return s.Reader.Read(buf)
}
