package hushspec

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

// mapping is a YAML mapping that has passed its schema, so reading its values cannot fail. The zero mapping is one that was left out.
type mapping struct {
	strictyaml.Value
	name   string
	fields map[string]strictyaml.Value
}

// entry is one item of a list.
type entry struct {
	strictyaml.Value
	// list is the list's name in notes, as in egress.allow.
	list string
	text string
}

// readMapping checks v against keys. An unknown key is an error, because it may be a misspelt deny.
func readMapping(name string, v strictyaml.Value, keys schema) (mapping, error) {
	fields, err := v.Fields(slices.Sorted(maps.Keys(keys))...)
	if err != nil {
		return mapping{}, err
	}
	entries, err := v.Entries()
	if err != nil {
		return mapping{}, err
	}
	for _, e := range entries {
		// Fields accepts other letter cases and - for _, which HushSpec does not.
		check, isKnown := keys[e.Key]
		if !isKnown {
			return mapping{}, e.Errorf("unknown key %q; write it in lower case, with _ between words", e.Key)
		}
		if e.Empty() {
			return mapping{}, e.Errorf("%s has no value; give it one, or remove the key", e.Key)
		}
		if err := check(e.Value); err != nil {
			return mapping{}, err
		}
	}
	return mapping{Value: v, name: name, fields: fields}, nil
}

func (m mapping) has(key string) bool { return m.fields[key].Given() }

func (m mapping) text(key string) string { return textOf(m.fields[key]) }

func (m mapping) boolean(key string, fallback bool) bool {
	if !m.has(key) {
		return fallback
	}
	return strings.EqualFold(m.text(key), "true")
}

// count returns at most the largest count that a policy takes.
func (m mapping) count(key string, fallback uint64) uint64 {
	if !m.has(key) {
		return fallback
	}
	n, _ := strconv.ParseUint(m.text(key), 10, 64)
	return min(n, math.MaxInt32)
}

func (m mapping) entries(key string) (all []entry) {
	for _, item := range m.fields[key].List() {
		all = append(all, entry{Value: item, list: m.name + "." + key, text: textOf(item)})
	}
	return all
}

// textOf returns "" for a value that is not text.
func textOf(v strictyaml.Value) string {
	text, _ := v.Text()
	return text
}
