package setting

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// Field gives one key of a mapping that may have any, in any letter case and with _ or -.
func (v Value) Field(name string) Value {
	if v.IsMapping() {
		for pair := range slices.Chunk(v.node.Content, 2) {
			if fold(v.at(pair[0]).node.Value) == fold(name) {
				return v.at(pair[1])
			}
		}
	}
	return Value{}
}

// OpenFields is Fields for a mapping that may have other keys too. So that a typo does
// not pass for one of those, they may be neither close to a known key nor among misplaced.
func (v Value) OpenFields(known, misplaced []string) (map[string]Value, error) {
	if !v.IsMapping() {
		return v.Fields(known...)
	}
	ours := *v.node
	ours.Content = nil
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := v.at(pair[0]).node.Value
		if slices.ContainsFunc(known, func(k string) bool { return Near(key, k) }) ||
			slices.ContainsFunc(misplaced, func(k string) bool { return fold(key) == fold(k) }) {
			ours.Content = append(ours.Content, pair...)
		}
	}
	return v.at(&ours).Fields(known...)
}

// Data reads a mapping of anything, as JSON would hold it.
func (v Value) Data() (data map[string]any, err error) {
	if v.Empty() {
		return nil, nil
	} else if !v.IsMapping() {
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
