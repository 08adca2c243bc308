package strictyaml

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// Field returns the value of one key of a mapping, without checking the other keys. The key may be in any letter case,
// with _ or -.
func (v Value) Field(name string) Value {
	if v.IsMapping() {
		for pair := range slices.Chunk(v.node.Content, 2) {
			if normalize(v.at(pair[0]).node.Value) == normalize(name) {
				return v.at(pair[1])
			}
		}
	}
	return Value{}
}

// OpenKeys describe a mapping that may have keys of the user's own.
type OpenKeys struct {
	// Checked are known keys. A near misspelling of one is an error, so that a typo is not taken for a user-defined key.
	Checked []string
	// Exact are known keys whose near misspellings count as user-defined keys.
	Exact []string
	// Misplaced are keys that belong elsewhere, and are an error here.
	Misplaced []string
}

// OpenFields is Fields for a mapping that may have other keys too.
func (v Value) OpenFields(keys OpenKeys) (map[string]Value, error) {
	known := slices.Concat(keys.Checked, keys.Exact)
	if !v.IsMapping() {
		return v.Fields(known...)
	}
	ours := *v.node
	ours.Content = nil
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := v.at(pair[0]).node.Value
		isNear := slices.ContainsFunc(keys.Checked, func(k string) bool { return Near(key, k) })
		isSame := slices.ContainsFunc(slices.Concat(keys.Exact, keys.Misplaced), func(k string) bool { return normalize(key) == normalize(k) })
		if isNear || isSame {
			ours.Content = append(ours.Content, pair...)
		}
	}
	return v.at(&ours).Fields(known...)
}

// Data reads a mapping of anything, as JSON would hold it.
func (v Value) Data() (data map[string]any, err error) {
	if v.Empty() {
		return nil, nil
	}
	if !v.IsMapping() {
		return nil, v.Errorf("expected keys, each followed by a colon and a space")
	}
	var text []byte
	if err = v.node.Decode(&data); err == nil {
		text, err = json.Marshal(data)
	}
	if err != nil {
		return nil, v.Errorf("this cannot be given to Rego: %s; use only text for keys, each once", strings.Join(strings.Fields(err.Error()), " "))
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	data = nil
	err = decoder.Decode(&data)
	return data, err
}
