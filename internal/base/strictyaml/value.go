package strictyaml

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// Value is a place in a parsed file. The zero Value is a key that was left out.
type Value struct {
	node *yaml.Node
	file string
	// bases are the folders that its patterns start from. Without any, that is the root.
	bases []string
	// isAnywhere says that those of its patterns that start with **/ start from the root.
	isAnywhere bool
}

func (v Value) at(n *yaml.Node) Value {
	if n.Alias != nil {
		n = n.Alias
	}
	return Value{node: n, file: v.file, bases: v.bases}
}

// Given reports whether the file has this key at all.
func (v Value) Given() bool { return v.node != nil }

// Empty reports whether the key is left out, or has nothing after its colon.
func (v Value) Empty() bool {
	// A value with an explicit !!null tag is not empty: the tag can precede any content, which would otherwise be silently
	// ignored.
	return v.node == nil || v.node.Tag == "!!null" && v.node.Style&yaml.TaggedStyle == 0
}

// Quoted reports whether the value is text in quotes.
func (v Value) Quoted() bool {
	return v.node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
}

// OneLine is the value as YAML, on one line and without comments.
func (v Value) OneLine() string {
	if v.node.Kind == yaml.ScalarNode {
		return v.node.Value
	}
	var parts []string
	for i, inner := range v.node.Content {
		text := v.at(inner).OneLine()
		if isValue := v.IsMapping() && i%2 == 1; isValue {
			parts[len(parts)-1] += ": " + text
		} else {
			parts = append(parts, text)
		}
	}
	if v.IsMapping() {
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

// Source is the value's file and line, as in policy.yaml:3.
func (v Value) Source() string { return fmt.Sprintf("%s:%d", v.file, v.node.Line) }

// Errorf describes a mistake at the value's place.
func (v Value) Errorf(format string, args ...any) error {
	return &Error{v.file, v.node.Line, v.node.Column, fmt.Sprintf(format, args...)}
}

// Fields reads a mapping whose keys are among known, in any letter case and
// with _ or -. The result is keyed by the known spelling.
func (v Value) Fields(known ...string) (map[string]Value, error) {
	fields := map[string]Value{}
	if v.Empty() {
		return fields, nil
	}
	if v.node.Kind != yaml.MappingNode {
		return nil, v.Errorf("expected keys (%s), each followed by a colon and a space", strings.Join(known, ", "))
	}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := v.at(pair[0])
		name, err := key.OneOf("key", known...)
		if err != nil {
			return nil, err
		}
		if earlier, ok := fields[name]; ok {
			return nil, key.Errorf("duplicate key %q, first given at %s; join the two", name, earlier.Source())
		}
		fields[name] = v.at(pair[1])
	}
	return fields, nil
}

// IsMapping reports whether the value has keys.
func (v Value) IsMapping() bool { return v.node != nil && v.node.Kind == yaml.MappingNode }

// Entry is a key that its author chose, with its value.
type Entry struct {
	Key string
	Value
}

// Entries reads a mapping whose keys are names, in order.
func (v Value) Entries() (entries []Entry, err error) {
	if v.Empty() {
		return nil, nil
	}
	if !v.IsMapping() {
		return nil, v.Errorf("expected names, each followed by a colon and a space")
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key, err := v.at(pair[0]).Text()
		if err != nil {
			return nil, err
		}
		if seen[key] {
			return nil, v.at(pair[0]).Errorf("duplicate key %q; join the two", key)
		}
		seen[key] = true
		entries = append(entries, Entry{key, v.at(pair[1])})
	}
	return entries, nil
}

// OneOf reads one of the known words. noun says what kind of word it is.
func (v Value) OneOf(noun string, known ...string) (string, error) {
	text, err := v.Text()
	if err != nil {
		return "", err
	}
	word, err := Choose(noun, text, known)
	if err != nil {
		return "", v.Errorf("%v", err)
	}
	return word, nil
}

// List reads a list. One value may stand in place of it.
func (v Value) List() []Value {
	switch {
	case v.Empty():
		return nil
	case v.node.Kind != yaml.SequenceNode:
		return []Value{v}
	}
	items := make([]Value, len(v.node.Content))
	for i, n := range v.node.Content {
		items[i] = v.at(n)
	}
	return items
}

// Text reads one piece of text, which is "" for a key that was left out.
func (v Value) Text() (string, error) {
	switch {
	case !v.Given():
		return "", nil
	case v.Empty():
		return "", v.Errorf("a value is missing here")
	case v.node.Kind != yaml.ScalarNode:
		return "", v.Errorf("expected one value; put it in quotes if it starts with { or [, or holds a colon")
	case v.node.Style&yaml.TaggedStyle != 0 || v.node.Anchor != "" && v.node.Value == "":
		return "", v.Errorf("YAML reads a leading ! or & as markup; put the value in quotes")
	}
	return v.node.Value, nil
}

// Bool reads true or false, which is false for a key that was left out.
func (v Value) Bool() (bool, error) {
	if !v.Given() {
		return false, nil
	}
	word, err := v.OneOf("answer", "true", "false", "yes", "no")
	return word == "true" || word == "yes", err
}
