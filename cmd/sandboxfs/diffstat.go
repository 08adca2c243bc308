package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/history/patch"
)

const (
	// widestBar is the most plus and minus signs that are printed for a file.
	widestBar = 40
	// widestName is the most columns that a name is padded to.
	widestName = 60
)

func (o *output) patchTable(all []history.Difference) error {
	all = withoutImplied(all)
	patches := make([]patch.Patch, len(all))
	var added, removed, most, width int
	for i, d := range all {
		p, err := patch.Make(&d)
		if err != nil {
			return err
		}
		p.Sections = nil
		patches[i] = p
		added += p.Added
		removed += p.Removed
		most = max(most, p.Added+p.Removed)
		width = max(width, min(columns(statName(&d)), widestName))
	}
	for i, d := range all {
		name := statName(&d)
		o.line(" %s%s | %s", name, strings.Repeat(" ", max(width-columns(name), 0)), o.statText(&d, patches[i], most))
	}
	if len(all) > 0 {
		o.line(" %s changed, %s(+), %s(-)", quote.Count(len(all), "file"), quote.Count(added, "insertion"), quote.Count(removed, "deletion"))
	}
	return nil
}

func statName(d *history.Difference) string {
	if d.From != "" {
		return quote.Name(string(d.From)) + " => " + quote.Name(string(d.Path))
	}
	return quote.Name(string(d.Path))
}

// statText returns the right-hand column of --stat for one file. most is the largest number of changed lines in any file.
func (o *output) statText(d *history.Difference, p patch.Patch, most int) (text string) {
	bar := func(sign string, lines int, s style) string {
		if lines == 0 {
			return ""
		}
		return o.paint(s, strings.Repeat(sign, max(1, lines*min(most, widestBar)/most)))
	}
	size := func(v *history.Version) int64 { return cmp.Or(v, &history.Version{}).Size }
	switch lines := p.Added + p.Removed; {
	case d.NotSeen != "":
		text = o.paint(yellow, "cannot be compared: "+quote.Line(string(d.NotSeen)))
	case d.NotKept != "":
		text = o.paint(yellow, d.Status+", not reversible: "+quote.Line(string(d.NotKept)))
	case p.Binary:
		text = fmt.Sprintf("Bin %d -> %d bytes", size(d.Old), size(d.New))
	case lines > 0:
		text = fmt.Sprintf("%*d %s%s", len(fmt.Sprint(most)), lines, bar("+", p.Added, green), bar("-", p.Removed, red))
	case d.Old != nil && d.New != nil && d.Old.Mode != d.New.Mode:
		text = "mode " + d.Old.Mode + " -> " + d.New.Mode
	default:
		text = d.Status
	}
	if d.ChangedSince {
		text += o.paint(yellow, " (changed since)")
	}
	return text
}
