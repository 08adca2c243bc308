// Package patch writes a session's differences as git would.
package patch

import (
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history"
)

// Patch is one difference in the form of a git patch.
type Patch struct {
	// Note describes what a patch cannot express. git apply ignores it if it comes before the first patch.
	Note string
	// Sections has at most one element, or two if the file has changed its type.
	Sections       []Section
	Binary         bool
	Added, Removed int
}

// Section is the lines from one "diff --git" to the next.
type Section struct {
	Header []string
	Hunks  string
}

// Make compares the two versions of a path.
func Make(d *history.Difference) (Patch, error) {
	p, pairs := outline(d)
	for _, pair := range pairs {
		if err := p.addSection(pair.before, pair.after, d.SameContent); err != nil {
			return p, fmt.Errorf("cannot compare %s: %w", quote.Single(string(d.Path)), err)
		}
	}
	return p, nil
}

func (p *Patch) addSection(before, after side, sameContent bool) error {
	s := Section{Header: header(before, after)}
	if !sameContent {
		old, err := before.read(maxTextSize)
		if err != nil {
			return err
		}
		current, err := after.read(maxTextSize)
		if err != nil {
			return err
		}
		// This diff anchors on unique lines, so its time does not grow with the number of edits.
		if _, hunks, found := strings.Cut(string(diff.Diff("", old, "", current)), "\n@@"); found {
			s.Hunks = "@@" + hunks
			s.Header = append(s.Header, "--- "+before.heading("a/"), "+++ "+after.heading("b/"))
			p.Added += strings.Count(s.Hunks, "\n+")
			p.Removed += strings.Count(s.Hunks, "\n-")
		}
	}
	if len(s.Header) > 1 {
		p.Sections = append(p.Sections, s)
	}
	return nil
}
