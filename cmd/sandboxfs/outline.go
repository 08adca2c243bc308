package main

import (
	"fmt"
	"path"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/inspect"
)

var groupNames = []string{"read", "search", "mutate-content", "mutate-structure"}

func (o *output) outline(top *inspect.Outline) {
	heading := []cell{{}}
	for _, group := range groupNames {
		heading = append(heading, cell{group, bold})
	}
	o.table(outlineRows([][]cell{heading}, top, string(top.Path), "", ""))
}

// outlineRows appends an entry's row, which starts with branch, and those beneath it, which start with indent.
func outlineRows(rows [][]cell, e *inspect.Outline, name, branch, indent string) [][]cell {
	if name = quote.Name(name); e.Type == inspect.Directory && name != "." {
		name += "/"
	}
	row := []cell{{text: branch + name}}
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
	rows = append(rows, append(row, cell{strings.Join(notes, "; "), faint}))
	for i, entry := range e.Entries {
		fork, beneath := "├── ", "│   "
		if i == len(e.Entries)-1 && e.Alike == 0 {
			fork, beneath = "└── ", "    "
		}
		rows = outlineRows(rows, entry, path.Base(string(entry.Path)), indent+fork, indent+beneath)
	}
	if e.Alike > 0 && e.Entries != nil {
		rows = append(rows, []cell{{text: fmt.Sprintf("%s└── %d more like this folder", indent, e.Alike)}})
	}
	return rows
}
