package main

import (
	"fmt"
	"path"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/inspect"
)

var groupNames = []string{"read", "search", "mutate-content", "mutate-structure"}

// outline prints a tree of paths, with a column for each group's verdict.
func (o *output) outline(top *inspect.Outline) {
	heading := []cell{{}}
	for _, group := range groupNames {
		heading = append(heading, cell{text: group, style: bold})
	}
	rows := [][]cell{heading, outlineRow(top, "", string(top.Path))}
	o.table(append(rows, rowsBeneath(top, "")...))
}

// rowsBeneath returns the rows for everything in dir. Each starts with indent, which continues the lines of the directories above.
func rowsBeneath(dir *inspect.Outline, indent string) [][]cell {
	var rows [][]cell
	for i, entry := range dir.Entries {
		branch := "├── "
		childIndent := "│   "
		if i == len(dir.Entries)-1 && dir.Alike == 0 {
			branch = "└── "
			childIndent = "    "
		}
		rows = append(rows, outlineRow(entry, indent+branch, path.Base(string(entry.Path))))
		rows = append(rows, rowsBeneath(entry, indent+childIndent)...)
	}
	if dir.Alike > 0 && dir.Entries != nil {
		rows = append(rows, []cell{{text: fmt.Sprintf("%s└── %d more like this folder", indent, dir.Alike)}})
	}
	return rows
}

// outlineRow returns one entry's row. prefix draws the tree's lines before the name.
func outlineRow(e *inspect.Outline, prefix, name string) []cell {
	name = quote.Name(name)
	if e.Type == inspect.Directory && name != "." {
		name += "/"
	}
	row := []cell{{text: prefix + name}}
	for _, group := range groupNames {
		row = append(row, verdictCell(e.Groups[group]))
	}
	var notes []string
	if e.Type == "" {
		notes = append(notes, "does not exist")
	}
	if e.Hidden {
		notes = append(notes, "hidden")
	}
	if e.Refused != nil {
		notes = append(notes, "no "+strings.Join(e.Refused, ", "))
	}
	if e.Alike > 0 && e.Entries == nil {
		notes = append(notes, fmt.Sprintf("%d inside, all alike", e.Alike))
	}
	return append(row, cell{text: strings.Join(notes, "; "), style: faint})
}
