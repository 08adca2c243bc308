// Package groups is the policy's vocabulary: four groups, their tools, and the
// one table that says which of those names an operation carries.
package groups

import (
	"slices"
	"strings"
)

// Set is a set of group and tool names.
type Set uint16

// One bit for each group and tool. The tool "read" has the same name as its group, so the two share a bit.
const (
	read Set = 1 << iota
	inspect
	search
	listDir
	glob
	grep
	mutateContent
	write
	edit
	appendTo
	mutateStructure
	createDir
	remove
	move
	copyFrom
	link
)

// spellings is in the order of the bits.
var spellings = [...]string{
	"read", "inspect",
	"search", "list_dir", "glob", "grep",
	"mutate-content", "write", "edit", "append",
	"mutate-structure", "create_dir", "delete", "move", "copy", "link",
}

// All is every name.
const All = ^Set(0)

// Parse finds a group or tool by name, in any letter case and with _ or -.
func Parse(name string) (Set, bool) {
	name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
	for bit, spelling := range spellings {
		if name == strings.ReplaceAll(spelling, "_", "-") {
			return 1 << bit, true
		}
	}
	return 0, false
}

// Of returns the set of names, which must be constants of the program. It panics on an unknown name.
func Of(names ...string) Set {
	var set Set
	for _, name := range names {
		one, ok := Parse(name)
		if !ok {
			panic("groups: unknown name " + name)
		}
		set |= one
	}
	return set
}

// Names lists the set in alphabetical order.
func (s Set) Names() []string {
	var names []string
	for bit, spelling := range spellings {
		if s&(1<<bit) != 0 {
			names = append(names, spelling)
		}
	}
	slices.Sort(names)
	return names
}

func (s Set) String() string { return strings.Join(s.Names(), ", ") }
