package document

import (
	"fmt"
	"reflect"
	"slices"
)

// Merge combines what has changed in ours and in theirs since base. Where both changed one value,
// theirs wins. A list is merged as a set, unless it is a command line.
func Merge(name string, base, ours, theirs []byte) ([]byte, error) {
	var documents []*Document
	for _, text := range [][]byte{base, ours, theirs} {
		d, err := Parse(name, text)
		if err != nil {
			return nil, err
		}
		documents = append(documents, d)
	}
	merged := Document{Top: mergeObjects(documents[0].Top, documents[1].Top, documents[2].Top), format: documents[0].format}
	return merged.Render()
}

// commandKeys hold a command line, whose words mean nothing as a set.
var commandKeys = []string{"args", "command", "notify"}

// chooseValue takes one side's value whole.
func chooseValue(base, ours, theirs any) any {
	if reflect.DeepEqual(base, theirs) {
		return ours
	}
	return theirs
}

// mergeValues merges the three values of one key. nil stands for an absent key, in the arguments and in the result.
func mergeValues(base, ours, theirs any) any {
	if reflect.DeepEqual(base, ours) {
		return theirs
	}
	if reflect.DeepEqual(base, theirs) {
		return ours
	}
	// Where they removed an object or a list, what we added to it stays.
	switch ours := ours.(type) {
	case Object:
		if theirObject, ok := theirs.(Object); ok || theirs == nil {
			baseObject, _ := base.(Object)
			return mergeObjects(baseObject, ours, theirObject)
		}
	case []any:
		if theirList, ok := theirs.([]any); ok || theirs == nil {
			baseList, _ := base.([]any)
			return mergeLists(baseList, ours, theirList)
		}
	}
	return theirs
}

func mergeObjects(base, ours, theirs Object) Object {
	inBase := base.byKey()
	inOurs := ours.byKey()
	inTheirs := theirs.byKey()
	merged := Object{}
	done := map[string]bool{}
	for _, member := range slices.Concat(theirs, ours) {
		if done[member.Key] {
			continue
		}
		done[member.Key] = true
		merge := mergeValues
		if slices.Contains(commandKeys, member.Key) {
			merge = chooseValue
		}
		if value := merge(inBase[member.Key], inOurs[member.Key], inTheirs[member.Key]); value != nil {
			merged = append(merged, Member{Key: member.Key, Value: value})
		}
	}
	return merged
}

func (o Object) byKey() map[string]any {
	values := make(map[string]any, len(o))
	for _, member := range o {
		values[member.Key] = member.Value
	}
	return values
}

func mergeLists(base, ours, theirs []any) []any {
	inBase := setOf(base)
	inOurs := setOf(ours)
	inTheirs := setOf(theirs)
	merged := []any{}
	for _, item := range theirs {
		weRemoved := inBase[identity(item)] && !inOurs[identity(item)]
		if !weRemoved {
			merged = append(merged, item)
		}
	}
	for _, item := range ours {
		if !inBase[identity(item)] && !inTheirs[identity(item)] {
			merged = append(merged, item)
		}
	}
	return merged
}

func setOf(list []any) map[string]bool {
	set := make(map[string]bool, len(list))
	for _, item := range list {
		set[identity(item)] = true
	}
	return set
}

func identity(value any) string { return fmt.Sprintf("%#v", value) }
