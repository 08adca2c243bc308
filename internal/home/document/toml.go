package document

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/pelletier/go-toml/v2"
)

// tomlFormat sorts keys, whose order means nothing in TOML.
type tomlFormat struct{}

// maxDots bounds dotted keys, which nest without a bracket and are slow to parse.
const maxDots = 200_000

func (tomlFormat) parse(text []byte) (Object, error) {
	if bytes.Count(text, []byte(".")) > maxDots {
		return nil, fmt.Errorf("it has more than %d dots", maxDots)
	}
	var table map[string]any
	if err := toml.Unmarshal(text, &table); err != nil {
		return nil, err
	}
	value, err := fromTOML(table, maxDepth)
	top, _ := value.(Object)
	return top, err
}

func fromTOML(value any, depthLeft int) (any, error) {
	if depthLeft == 0 {
		return nil, errTooDeep
	}
	switch value := value.(type) {
	case map[string]any:
		object := Object{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			member, err := fromTOML(value[key], depthLeft-1)
			if err != nil {
				return nil, err
			}
			object = append(object, Member{Key: key, Value: member})
		}
		return object, nil
	case []any:
		list := []any{}
		for _, item := range value {
			item, err := fromTOML(item, depthLeft-1)
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		return list, nil
	}
	return value, nil
}

func (tomlFormat) render(top Object) ([]byte, error) { return toml.Marshal(toTOML(top)) }

func toTOML(value any) any {
	switch value := value.(type) {
	case Object:
		table := map[string]any{}
		for _, member := range value {
			table[member.Key] = toTOML(member.Value)
		}
		return table
	case []any:
		list := []any{}
		for _, item := range value {
			list = append(list, toTOML(item))
		}
		return list
	}
	return value
}
