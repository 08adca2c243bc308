package groups

import (
	"slices"
	"strings"
	"testing"
)

func TestNamesParseInAnyCaseAndWithEitherDash(t *testing.T) {
	for _, name := range All.Names() {
		for _, typed := range []string{name, strings.ToUpper(name), strings.NewReplacer("_", "-", "-", "_").Replace(name)} {
			if set, ok := Parse(typed); !ok || set.String() != name {
				t.Errorf("Parse(%q) = %v, %v; want %s", typed, set, ok, name)
			}
		}
	}
}

func TestATypoIsNoName(t *testing.T) {
	for _, typed := range []string{"", "reed", "read ", "mutate", "*"} {
		if set, ok := Parse(typed); ok || set != 0 {
			t.Errorf("Parse(%q) = %v, %v", typed, set, ok)
		}
	}
}

func TestOperationsCarryTheirNames(t *testing.T) {
	for _, c := range []struct {
		op                            Op
		tool, names, vetoes, passages string
		changes                       bool
	}{
		{Stat, "stat", "", "", "", false},
		{Read, "read", "read", "", "", false},
		{Inspect, "inspect", "inspect, read", "", "", false},
		{List, "list_dir", "glob, list_dir, search", "", "", false},
		{Grep, "grep", "grep, search", "", "", false},
		{Create, "write", "mutate-content, write", "mutate-structure", "", true},
		{CreateAppend, "write", "append, mutate-content, write", "mutate-structure", "", true},
		{Edit, "edit", "edit, mutate-content, write", "", "", true},
		{Append, "append", "append, mutate-content", "", "", true},
		{Mkdir, "create_dir", "create_dir, mutate-structure", "", "", true},
		{Delete, "delete", "delete, mutate-structure", "", "", true},
		{Move, "move", "move, mutate-structure", "", "", true},
		{MoveIn, "write", "mutate-content, write", "mutate-structure", "move, mutate-structure", true},
		{Copy, "copy", "copy, read", "", "", false},
		{Link, "link", "link, mutate-structure", "", "", true},
	} {
		names := c.op.Names()
		got := []string{c.op.Tool(), names.String(), (c.op.DeniedBy() &^ names).String(), (c.op.AllowedBy() &^ names).String()}
		if want := []string{c.tool, c.names, c.vetoes, c.passages}; !slices.Equal(got, want) || c.op.Changes() != c.changes {
			t.Errorf("operation %d: got %q, changes %v; want %q, %v", c.op, got, c.op.Changes(), want, c.changes)
		}
	}
}

func TestEveryToolIsRefusedByItsOwnName(t *testing.T) {
	var listed Set
	for _, tool := range Tools() {
		listed |= Of(tool.Name, tool.Group)
		if tool.Existing.DeniedBy()&tool.Absent.DeniedBy()&Of(tool.Name) == 0 {
			t.Errorf("denying %s does not refuse its operations", tool.Name)
		}
	}
	if listed != All {
		t.Errorf("Tools leaves out %v", All&^listed)
	}
}
