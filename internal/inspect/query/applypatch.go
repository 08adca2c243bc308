package query

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/guard"
)

const maxPatchUses = 10_000

// patchUses returns what apply_patch would do to which paths, from the headers of its patch.
func patchUses(patch string) ([]guard.Use, error) {
	var uses []guard.Use
	inUpdate := false
	for line := range strings.Lines(patch) {
		// Within an update a leading space marks context. Elsewhere a header may be indented.
		if !inUpdate {
			line = strings.TrimSpace(line)
		}
		header, name, _ := strings.Cut(line, ": ")
		name = strings.TrimSpace(name)
		switch {
		case header == "*** Add File":
			uses = append(uses, guard.Use{Path: name, Op: groups.Edit})
			inUpdate = false
		case header == "*** Delete File":
			uses = append(uses, guard.Use{Path: name, Op: groups.Delete})
			inUpdate = false
		case header == "*** Update File":
			uses = append(uses, guard.Use{Path: name, Op: groups.Read}, guard.Use{Path: name, Op: groups.Edit})
			inUpdate = true
		case header == "*** Move to" && inUpdate:
			// apply_patch moves a file by writing the new one and deleting the old, so the old one is not edited.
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
