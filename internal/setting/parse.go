// Package setting reads YAML strictly. Every mistake is an error with file,
// line and column, so that a typo never passes for a choice.
package setting

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/sandboxfs/sandboxfs/internal/quote"
)

const (
	// maxValues and maxNesting bound a document with its aliases expanded.
	maxValues  = 500_000
	maxNesting = 32
)

// Error is a mistake at a place in a file.
type Error struct {
	File         string
	Line, Column int
	Message      string
}

func (e *Error) Error() string {
	return quote.Line(fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Column, e.Message))
}

// Parse reads a file that holds exactly one YAML document.
func Parse(file string, data []byte) (Value, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var document, second yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return Value{node: &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: 1, Column: 1}, file: file}, nil
	} else if err != nil {
		return Value{}, syntaxError(file, data, err)
	}
	if err := decoder.Decode(&second); err == nil {
		return Value{}, Value{node: &second, file: file}.Errorf("a second YAML document starts here; remove the --- and join the two")
	} else if !errors.Is(err, io.EOF) {
		return Value{}, syntaxError(file, data, err)
	}
	top := Value{node: document.Content[0], file: file}
	if budget := maxValues; !fits(top.node, maxNesting, &budget) {
		return Value{}, top.Errorf("with its aliases expanded the file holds more than %d values, or nests deeper than %d; write it out plainly", maxValues, maxNesting)
	}
	return top, nil
}

func fits(n *yaml.Node, depth int, budget *int) bool {
	if *budget--; *budget < 0 || depth < 0 {
		return false
	}
	if n.Alias != nil {
		return fits(n.Alias, depth-1, budget)
	}
	for _, child := range n.Content {
		if !fits(child, depth-1, budget) {
			return false
		}
	}
	return true
}

var syntaxLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// habits are the usual causes behind the parser's own terse messages.
var habits = []struct {
	sign   *regexp.Regexp // its group marks the place
	advice string
}{
	{regexp.MustCompile(`^ *(\t)\s*[^\s#]`), "this line is indented with a tab; YAML needs spaces"},
	{regexp.MustCompile(`^ *(\x{a0})`), "this line is indented with a no-break space; YAML needs plain spaces"},
	{regexp.MustCompile(`^[^#"']*[:\-\[,] *([“”‘’„])`), `this is a typographic quote; use a plain "`},
	{regexp.MustCompile(`^[^#"']*[:\-\[,] *(\*\w*[*./]|\* *$)`), `a pattern that starts with * needs quotes, as in "*.pem"`},
	{regexp.MustCompile(`^[^#']*"[^"]*(\\)[^"\\]`), `in double quotes \ starts a YAML escape; separate folders with /, or use single quotes`},
}

// syntaxError looks for a known habit from the reported line on: the parser
// often names the line where the enclosing block began.
func syntaxError(file string, data []byte, err error) error {
	e := &Error{File: file, Line: 1, Column: 1, Message: err.Error()}
	if m := syntaxLine.FindStringSubmatch(e.Message); m != nil {
		line, _ := strconv.Atoi(m[1])
		e.Line, e.Message = max(line, 1), e.Message[len(m[0]):]
	}
	number := 0
	for line := range strings.Lines(string(data)) {
		if number++; number < e.Line {
			continue
		}
		for _, habit := range habits {
			if m := habit.sign.FindStringSubmatchIndex(strings.TrimRight(line, "\r\n")); m != nil {
				return &Error{file, number, m[2] + 1, habit.advice + " (" + e.Message + ")"}
			}
		}
	}
	e.Message = "not valid YAML: " + e.Message + "; check the indentation and quotes, and that the file is saved as UTF-8"
	return e
}
