package config

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/sandboxfs/sandboxfs/internal/guard"
)

// SetDisabled adds a pattern to disabled_rules in config.yaml, or removes it. The rest of the file is kept, with its comments.
func SetDisabled(pattern string, disabled bool) (file string, changed bool, err error) {
	file, ok := path()
	if !ok {
		return "", false, errors.New("there is nowhere to keep your settings; set HOME or XDG_CONFIG_HOME to an absolute path")
	}
	if _, err := Load(); err != nil {
		return "", false, err
	}
	text, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", false, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return "", false, err
	}
	var out bytes.Buffer
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		// The file holds at most comments. The parser drops those, so copy them to the output first.
		document = yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
		if len(text) > 0 {
			out.Write(append(bytes.TrimRight(text, "\n"), '\n'))
		}
	}
	list := disabledList(document.Content[0])
	others := slices.DeleteFunc(slices.Clone(list.Content), func(item *yaml.Node) bool { return item.Value == pattern })
	wasDisabled := len(others) < len(list.Content)
	if wasDisabled == disabled {
		return file, false, nil
	}
	list.Content = others
	if disabled {
		list.Content = append(others, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: pattern})
	}
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(&document), encoder.Close()); err != nil {
		return "", false, err
	}
	return file, true, replace(file, out.Bytes())
}

// disabledList returns the disabled_rules sequence in the mapping top. If the key is absent, or is not a sequence,
// it puts a new sequence in top, with the items that the key had.
func disabledList(top *yaml.Node) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for pair := range slices.Chunk(top.Content, 2) {
		if !strings.EqualFold(strings.ReplaceAll(pair[0].Value, "-", "_"), guard.DisabledKey) {
			continue
		}
		switch value := pair[1]; {
		case value.Kind == yaml.SequenceNode:
			return value
		case value.Alias != nil && value.Alias.Kind == yaml.SequenceNode:
			list.Content = value.Alias.Content
		case value.Tag != "!!null":
			list.Content = []*yaml.Node{value}
		}
		pair[1] = list
		return list
	}
	top.Content = append(top.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: guard.DisabledKey}, list)
	return list
}
