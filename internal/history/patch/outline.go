package patch

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/history"
)

const (
	// maxText is the largest file whose lines are compared.
	maxTextSize = 64 << 20
	// sniffed is how far git looks for the zero byte that makes a file binary.
	binarySniffSize = 8000
)

// Outline is Make with no Sections, for the price of a look at the start of each file.
func Outline(d *history.Difference) Patch {
	p, _ := outline(d)
	return p
}

// outline also gives the pairs of sides that are to be compared.
func outline(d *history.Difference) (p Patch, pairs [][2]side) {
	before, after := sidesOf(d)
	deletion, addition := [2]side{before, {path: before.path}}, [2]side{{path: after.path}, after}
	switch {
	case d.NotSeen != "":
		return Patch{Note: fmt.Sprintf("Cannot compare %s: %s", quoteName("", after.path), quote.Line(string(d.NotSeen)))}, nil
	case d.NotKept != "":
		return Patch{Note: fmt.Sprintf("Not reversible: %s was %s, and %s", quoteName("", after.path), d.Status, quote.Line(string(d.NotKept)))}, nil
	case before.mode == "" && after.mode == "" && d.Status != history.Metadata:
		return Patch{Note: kindNote(cmp.Or(d.New, d.Old), d.Path, d.Status)}, nil
	case d.SameContent:
		return Patch{Note: modeNote(d, before, after)}, [][2]side{{before, after}}
	}
	old, current := before.noteIfNotText(before, after), after.noteIfNotText(before, after)
	switch isRename := before.path != after.path; {
	case old.Note != "" && current.Note == "" && isRename:
		return old, [][2]side{addition}
	case old.Note != "":
		return old, nil
	case current.Note != "" && isRename:
		return current, [][2]side{deletion}
	case current.Note != "":
		return current, nil
	case d.New != nil && after.mode == "":
		return Patch{Note: kindNote(d.New, d.Path, history.Added)}, [][2]side{deletion}
	case d.Old != nil && before.mode == "":
		return Patch{Note: kindNote(d.Old, d.Path, history.Deleted)}, [][2]side{addition}
	case before.mode != "" && after.mode != "" && d.Old.Type != d.New.Type:
		return p, [][2]side{deletion, addition}
	}
	return Patch{Note: modeNote(d, before, after)}, [][2]side{{before, after}}
}

// unshowable gives a note in place of a patch, if this side of it is not text that can be read.
func (s side) noteIfNotText(before, after side) Patch {
	switch start, err := s.read(binarySniffSize); {
	case err != nil:
		return Patch{Note: fmt.Sprintf("Cannot compare %s: %s", quoteName("", s.path), quote.Line(err.Error()))}
	case bytes.IndexByte(start, 0) >= 0:
		return Patch{Note: fmt.Sprintf("Binary files %s and %s differ", before.label("a/"), after.label("b/")), Binary: true}
	case s.mode != "" && s.version.Size > maxTextSize:
		return Patch{Note: fmt.Sprintf("Too large to compare: %s, at %s", quoteName("", s.path), strictyaml.SizeText(s.version.Size))}
	}
	return Patch{}
}

func modeNote(d *history.Difference, before, after side) string {
	if d.Old == nil || d.New == nil || d.Old.Type != d.New.Type || d.Old.Mode == d.New.Mode {
		return ""
	} else if before.mode != after.mode && before.mode[3:] == d.Old.Mode[1:] && after.mode[3:] == d.New.Mode[1:] {
		return "" // the patch says it all
	}
	return fmt.Sprintf("Mode of %s changed from %s to %s", quoteName("", after.path), d.Old.Mode, d.New.Mode)
}

// kindNote is for what git has no word for.
func kindNote(v *history.Version, path quote.Text, status string) string {
	kind := map[string]string{"folder": "Folder", "other": "Special file"}[v.Type]
	return fmt.Sprintf("%s %s was %s", kind, quoteName("", string(path)), status)
}
