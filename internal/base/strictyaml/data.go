package strictyaml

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

// OpenKeys describe a mapping that may have keys of the user's own.
type OpenKeys struct {
	// Checked are known keys. One that is close to them is an error, so that a typo does not pass for the user's own.
	Checked []string
	// Exact are known keys whose near spellings are left to the user.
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
		isSame := slices.ContainsFunc(slices.Concat(keys.Exact, keys.Misplaced), func(k string) bool { return fold(key) == fold(k) })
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
