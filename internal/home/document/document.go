// Package document reads settings files as trees, so that two versions can be merged key by key.
// It knows JSON with comments, TOML, and files of KEY=VALUE lines with optional [sections].
package document

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
)

// A value in a tree is an Object, a []any, or a scalar that only its format knows.

// Object is a mapping that keeps its order, which decides between some agents' permission rules.
type Object []Member

// Member is one key of an Object.
type Member struct {
	Key   string
	Value any
}

// Document is a parsed file.
type Document struct {
	Top    Object
	format format
}

type format interface {
	parse(text []byte) (Object, error)
	render(top Object) ([]byte, error)
}

const (
	// maxBrackets bounds the recursion of the parsers, which have no limit of their own.
	maxBrackets = 200_000
	maxDepth    = 100
)

var (
	errUnknownFormat = errors.New("its format is unknown")
	errTooDeep       = fmt.Errorf("it has more than %d brackets, or nests deeper than %d", maxBrackets, maxDepth)
)

// Parse reads a file in the format that its name implies. An empty file is an empty document.
func Parse(name string, text []byte) (*Document, error) {
	d := &Document{format: formatOf(name)}
	text = TrimBOM(text)
	switch {
	case d.format == nil:
		return nil, errUnknownFormat
	case bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxBrackets:
		return nil, errTooDeep
	case len(bytes.TrimSpace(text)) == 0:
		return d, nil
	}
	var err error
	d.Top, err = d.format.parse(text)
	return d, err
}

// TrimBOM drops a UTF-8 byte order mark.
func TrimBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\uFEFF")) }

func formatOf(name string) format {
	switch filepath.Ext(name) {
	case ".json", ".jsonc":
		return jsonFormat{}
	case ".toml":
		return tomlFormat{}
	case ".gitconfig", ".npmrc", ".conf", ".env":
		return lineFormat{}
	}
	if slices.Contains([]string{"config", "env", "rc"}, filepath.Base(name)) && filepath.Base(filepath.Dir(name)) != ".ssh" {
		return lineFormat{}
	}
	return nil
}

// Render writes the document out, without its comments.
func (d *Document) Render() ([]byte, error) { return d.format.render(d.Top) }

// Texts gives the strings beneath any of these keys, at any depth.
func (d *Document) Texts(keys ...string) []string { return collectTexts(d.Top, keys, nil) }

func collectTexts(value any, keys, texts []string) []string {
	switch value := value.(type) {
	case Object:
		for _, member := range value {
			if slices.Contains(keys, member.Key) {
				texts = append(texts, textsIn(member.Value)...)
			}
			texts = collectTexts(member.Value, keys, texts)
		}
	case []any:
		for _, item := range value {
			texts = collectTexts(item, keys, texts)
		}
	}
	return texts
}

// textsIn gives a string, or the strings in a list.
func textsIn(value any) (texts []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			texts = append(texts, textsIn(item)...)
		}
	}
	return texts
}
