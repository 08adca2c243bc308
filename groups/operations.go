package groups

import "math/bits"

// Op is something that a program can do to a path. A system call does not reveal which tool made it, so one operation
// can carry several group and tool names.
type Op uint8

// The operations.
const (
	Stat         Op = iota // look a name up; it carries no name, so only hiding refuses it
	Read                   // open to read, execute, or read a user.* attribute
	Inspect                // have the content described
	List                   // list a folder, or appear in a listing
	Grep                   // be searched by sandboxfs grep
	Create                 // create a file
	CreateAppend           // create a file with O_APPEND
	Edit                   // change the content or metadata of what exists
	Append                 // open with O_APPEND alone
	Mkdir                  // create a folder
	Delete                 // unlink or rmdir
	Move                   // be either end of a rename
	MoveIn                 // be the free name that a rename fills
	Copy                   // be the source of copy_file_range
	Link                   // create a link, FIFO or socket
)

type operation struct {
	group, tool Set // the names that the audit log gives the operation
	also        Set // further names that it carries
	denyOnly    Set // names that count only in a deny list
	allowOnly   Set // names that count only in a whitelist
}

var operations = [...]operation{
	Stat:         {},
	Read:         {group: read, tool: read},
	Inspect:      {group: read, tool: inspect},
	List:         {group: search, tool: listDir, also: glob},
	Grep:         {group: search, tool: grep},
	Create:       {group: mutateContent, tool: write, denyOnly: mutateStructure},
	CreateAppend: {group: mutateContent, tool: write, also: appendTo, denyOnly: mutateStructure},
	Edit:         {group: mutateContent, tool: edit, also: write},
	Append:       {group: mutateContent, tool: appendTo},
	Mkdir:        {group: mutateStructure, tool: createDir},
	Delete:       {group: mutateStructure, tool: remove},
	Move:         {group: mutateStructure, tool: move},
	MoveIn:       {group: mutateContent, tool: write, denyOnly: mutateStructure, allowOnly: mutateStructure | move},
	Copy:         {group: read, tool: copyFrom},
	Link:         {group: mutateStructure, tool: link},
}

// Names are the group and tools that the operation carries.
func (op Op) Names() Set {
	row := &operations[op]
	return row.group | row.tool | row.also
}

// DeniedBy are the names that refuse the operation from a deny list.
func (op Op) DeniedBy() Set { return op.Names() | operations[op].denyOnly }

// AllowedBy are the names that pass the operation through a whitelist.
func (op Op) AllowedBy() Set { return op.Names() | operations[op].allowOnly }

// Group is the name of the operation's group, or "" for Stat.
func (op Op) Group() string { return spelling(operations[op].group) }

// Tool is the tool that best describes the operation.
func (op Op) Tool() string {
	if op == Stat {
		return "stat"
	}
	return spelling(operations[op].tool)
}

// Changes reports whether the operation alters the tree.
func (op Op) Changes() bool { return operations[op].group&(mutateContent|mutateStructure) != 0 }

func spelling(one Set) string {
	if one == 0 {
		return ""
	}
	return spellings[bits.TrailingZeros32(uint32(one))]
}
