// Package shellparse reads a command line for what it would run, and the paths that it would use.
//
// It runs nothing and opens nothing. It sees only what the line spells out, and not what a variable,
// a script or a program holds, so it catches mistakes and cannot stop anyone who means to get past.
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
	// maxText counts a line with all that is made of it: the scripts that it hands to other shells, its commands and its paths.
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
	// Commands have their quoting removed. One behind the likes of sudo is there with it and without.
	Commands []string
	// Danger completes "it would", for the first command that is known to be dangerous.
	Danger string
	Uses   []Use
	// Revealed are the paths in a home directory, from there, that would be printed, copied or sent.
	Revealed []string
}

// Use is something that would be done to a path.
type Use struct {
	// Path is absolute, starts with ~, or is from the working directory.
	Path string
	// Op is the operation on a path that exists. Edit and Append create one that does not.
	Op groups.Op
	// Inside is the name that is used in the path's stead, if that is a folder.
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
	r := reader{at: at, made: map[string]bool{}}
	if r.script(line); r.err != nil {
		return nil, r.err
	}
	return &r.Line, nil
}

// reader follows one line. It stops at its first error.
type reader struct {
	Line
	err error
	// dir is where cd has led, from the working directory.
	dir string
	at  Folders
	// made are the folders that the line has made so far.
	made map[string]bool
	// spliced says that something unseen has been put into the script that is being read.
	spliced bool
	// input is what the present command reads, and output what the last one wrote.
	input, output      stream
	text, words, depth int
}

// stream is what is known of the bytes between two commands.
type stream struct {
	// text is set where the line spells them out.
	text string
	// unseen says that they were downloaded or decoded.
	unseen bool
}

func (r *reader) fail(err error) { r.err = cmp.Or(r.err, err) }

func (r *reader) warn(danger string) { r.Danger = cmp.Or(r.Danger, danger) }

// afford reports whether to go on, with this much more text.
func (r *reader) afford(text string) bool {
	if r.text += len(text); r.text > maxText || r.words > maxWords {
		r.fail(errTooLong)
	}
	return r.err == nil
}

func (r *reader) script(text string) {
	if !r.afford(text) {
		return
	}
	file, err := syntax.NewParser().Parse(shallow{strings.NewReader(text)}, "")
	if err != nil {
		r.fail(err)
		return
	}
	r.walk(file)
}

// shallow stops the parser, which recurses without a limit and reads a KiB at a time, once the
// stack is deep. An overflow could not be recovered from, and would end the session.
type shallow struct{ io.Reader }

func (s shallow) Read(buf []byte) (int, error) {
	if runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		return 0, errTooDeep
	}
	return s.Reader.Read(buf)
}
