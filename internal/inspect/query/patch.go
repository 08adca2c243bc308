package query

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/guard"
)

const maxPatchUses = 10_000

// patchUses reads the headers of a patch for apply_patch, which moves a file by writing another and deleting it.
func patchUses(patch string) (uses []guard.Use, _ error) {
	updating := false
	for line := range strings.Lines(patch) {
		// Within an update a leading space marks context. Elsewhere a header may be indented.
		if !updating {
			line = strings.TrimSpace(line)
		}
		header, name, _ := strings.Cut(line, ": ")
		switch name = strings.TrimSpace(name); {
		case header == "*** Add File":
			uses, updating = append(uses, guard.Use{Path: name, Op: groups.Edit}), false
		case header == "*** Delete File":
			uses, updating = append(uses, guard.Use{Path: name, Op: groups.Delete}), false
		case header == "*** Update File":
			uses, updating = append(uses, guard.Use{Path: name, Op: groups.Read}, guard.Use{Path: name, Op: groups.Edit}), true
		case header == "*** Move to" && updating:
			uses[len(uses)-1].Op = groups.Delete
			uses = append(uses, guard.Use{Path: name, Op: groups.Edit})
		}
		if len(uses) > maxPatchUses {
			return nil, fmt.Errorf("has a patch that names more than %d files; apply it in parts", maxPatchUses/2)
		}
	}
	if uses == nil {
		return nil, errors.New("has a patch that names no file")
	}
	return uses, nil
}
