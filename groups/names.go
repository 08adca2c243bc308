// Package groups is the policy's vocabulary: four groups, their tools, and the
// one table that says which of those names an operation carries.
package groups

import (
	"slices"
	"strings"
)

// Set is a set of group and tool names.
type Set uint32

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
	// saysChange is in a set whose author wrote "change" for both mutate groups. No operation carries it.
	saysChange
)

const (
	changeName = "change"
	bothMutate = mutateContent | mutateStructure
)

// spellings is in the order of the bits.
var spellings = [...]string{
	"read", "inspect",
	"search", "list_dir", "glob", "grep",
	"mutate-content", "write", "edit", "append",
	"mutate-structure", "create_dir", "delete", "move", "copy", "link",
}

// All is every name.
const All = saysChange - 1

// Vocabulary lists the words that Parse knows, in alphabetical order.
func Vocabulary() []string { return slices.Sorted(slices.Values(append(All.Names(), changeName))) }

// Parse finds a group or tool by name, in any letter case and with _ or -.
func Parse(name string) (Set, bool) {
	name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
	if name == changeName {
		return bothMutate | saysChange, true
	}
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

// Among gives the names of s that other has too, in the words of s.
func (s Set) Among(other Set) Set {
	if s&other&bothMutate != 0 {
		other |= saysChange
	}
	return s & other
}

// Names lists the set in alphabetical order.
func (s Set) Names() []string {
	var names []string
	if s&saysChange != 0 {
		names = append(names, changeName)
		s &^= bothMutate
	}
	for bit, spelling := range spellings {
		if s&(1<<bit) != 0 {
			names = append(names, spelling)
		}
	}
	slices.Sort(names)
	return names
}

func (s Set) String() string { return strings.Join(s.Names(), ", ") }
