// Package strictyaml reads YAML strictly. Every mistake is an error with file,
// line and column, so that a typo never passes for a choice.
package strictyaml

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"gopkg.in/yaml.v3"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

const (
	// These bound a document with its aliases expanded.
	maxValues  = 500_000
	maxText    = 8 << 20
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
	if countValueStarts(data) > maxValues {
		return Value{}, &Error{file, 1, 1, fmt.Sprintf("the file holds more than %d values or marks between them; use wildcards", maxValues)}
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var document, second yaml.Node
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return Value{node: &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: 1, Column: 1}, file: file}, nil
	}
	if err != nil {
		return Value{}, syntaxError(file, data, err)
	}
	err = decoder.Decode(&second)
	if err == nil {
		return Value{}, Value{node: &second, file: file}.Errorf("a second YAML document starts here; remove the --- and join the two")
	}
	if !errors.Is(err, io.EOF) {
		return Value{}, syntaxError(file, data, err)
	}
	top := Value{node: document.Content[0], file: file}
	remaining := sizeBudget{values: maxValues, text: maxText}
	if !remaining.fits(top.node, maxNesting) {
		return Value{}, top.Errorf("with its aliases expanded the file holds more than %d values or %d MiB of text, or nests deeper than %d; write it out plainly",
			maxValues, maxText>>20, maxNesting)
	}
	return top, nil
}

// countValueStarts counts the characters that can start a value. The check must come before parsing, because the parser
// builds every value first, each taking some hundred times its size in the file.
func countValueStarts(data []byte) (count int) {
	for _, mark := range []byte(",:-?[{") {
		count += bytes.Count(data, []byte{mark})
	}
	return count
}

// sizeBudget is how many more values, and bytes of text, a document may hold.
type sizeBudget struct{ values, text int }

func (r *sizeBudget) fits(n *yaml.Node, depth int) bool {
	if n.Alias != nil {
		n = n.Alias
	}
	r.values--
	r.text -= len(n.Value)
	if r.values < 0 || r.text < 0 || depth < 0 {
		return false
	}
	for _, child := range n.Content {
		if !r.fits(child, depth-1) {
			return false
		}
	}
	return true
}
