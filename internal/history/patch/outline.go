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
	// maxTextSize is the size of the largest file whose lines are compared.
	maxTextSize = 64 << 20
	// binarySniffSize is how far git looks for the zero byte that marks a file as binary.
	binarySniffSize = 8000
)

// Outline is Make without the Sections. It reads only the start of each file.
func Outline(d *history.Difference) Patch {
	p, _ := outline(d)
	return p
}

// outline returns the patch's note, and the pairs of versions to compare, one for each section.
func outline(d *history.Difference) (p Patch, pairs []sidePair) {
	before, after := sidesOf(d)
	deletion := sidePair{before: before, after: side{path: before.path}}
	addition := sidePair{before: side{path: after.path}, after: after}
	switch {
	case d.NotSeen != "":
		return Patch{Note: fmt.Sprintf("Cannot compare %s: %s", quoteName("", after.path), quote.Line(string(d.NotSeen)))}, nil
	case d.NotKept != "":
		return Patch{Note: fmt.Sprintf("Not reversible: %s was %s, and %s", quoteName("", after.path), d.Status, quote.Line(string(d.NotKept)))}, nil
	case before.mode == "" && after.mode == "" && d.Status != history.Metadata:
		return Patch{Note: kindNote(cmp.Or(d.New, d.Old), d.Path, d.Status)}, nil
	case d.SameContent:
		return Patch{Note: modeNote(d, before, after)}, []sidePair{{before: before, after: after}}
	}
	old := before.noteIfNotText(before, after)
	current := after.noteIfNotText(before, after)
	isRename := before.path != after.path
	switch {
	case old.Note != "" && current.Note == "" && isRename:
		return old, []sidePair{addition}
	case old.Note != "":
		return old, nil
	case current.Note != "" && isRename:
		return current, []sidePair{deletion}
	case current.Note != "":
		return current, nil
	case d.New != nil && after.mode == "":
		return Patch{Note: kindNote(d.New, d.Path, history.Added)}, []sidePair{deletion}
	case d.Old != nil && before.mode == "":
		return Patch{Note: kindNote(d.Old, d.Path, history.Deleted)}, []sidePair{addition}
	case before.mode != "" && after.mode != "" && d.Old.Type != d.New.Type:
		return p, []sidePair{deletion, addition}
	}
	return Patch{Note: modeNote(d, before, after)}, []sidePair{{before: before, after: after}}
}

// noteIfNotText returns a Patch with only a note if s is unreadable, binary or too large, and otherwise an empty Patch.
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

// modeNote describes a change of mode that git's header cannot express. It returns "" if there is none.
func modeNote(d *history.Difference, before, after side) string {
	if d.Old == nil || d.New == nil || d.Old.Type != d.New.Type || d.Old.Mode == d.New.Mode {
		return ""
	}
	if before.mode != after.mode && before.mode[3:] == d.Old.Mode[1:] && after.mode[3:] == d.New.Mode[1:] {
		return "" // the header's "old mode" and "new mode" lines are exact
	}
	return fmt.Sprintf("Mode of %s changed from %s to %s", quoteName("", after.path), d.Old.Mode, d.New.Mode)
}

// kindNote describes a change to a folder or a special file, which a git patch cannot express.
func kindNote(v *history.Version, path quote.Text, status string) string {
	kind := map[string]string{history.TypeFolder: "Folder", history.TypeOther: "Special file"}[v.Type]
	return fmt.Sprintf("%s %s was %s", kind, quoteName("", string(path)), status)
}
