package strictyaml

import (
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/miswritten"
)

const (
	// These bound the total size of one policy's patterns, with their braces expanded.
	maxPatternNames = 250_000
	maxPatternBytes = 4 << 20
)

// PatternBudget counts the patterns that were read against their limits.
type PatternBudget struct{ names, bytes int }

// Patterns reads one pattern or a list of them.
func (v Value) Patterns(budget *PatternBudget) ([]index.Pattern, error) {
	var all []index.Pattern
	for _, item := range v.List() {
		text, err := item.Text()
		if err != nil {
			return nil, err
		}
		patterns, err := index.Parse(text)
		if err != nil {
			return nil, item.Errorf("bad pattern %.100q: %v%s", text, err, suggestionFor(text))
		}
		if !item.Quoted() && (strings.Contains(text, ", ") || strings.Contains(text, " - ")) {
			return nil, item.Errorf("%.100q is read as one pattern; write a list in brackets, as in [a, b], or quote it if it is one name", text)
		}
		patterns = v.rebase(patterns)
		size := 0
		for _, p := range patterns {
			budget.names += p.Depth()
			size += len(p.String())
		}
		// Count the original text if it is longer: parts that normalizing removes, such as ./, still had to be parsed.
		budget.bytes += max(size, len(text))
		if budget.names > maxPatternNames || budget.bytes > maxPatternBytes {
			return nil, item.Errorf("the patterns expand to more than %d names or %d MiB; use wildcards", maxPatternNames, maxPatternBytes>>20)
		}
		all = append(all, patterns...)
	}
	return all, nil
}

// suggestionFor gives the end of a message that says what to write in place of a bad pattern, or "".
func suggestionFor(text string) string {
	const maxLength = 200
	isBad := func(text string) bool {
		_, err := index.Parse(text)
		return err != nil
	}
	for _, slip := range miswritten.Slips() {
		if !slip.IsSure || len(text) > maxLength {
			break
		}
		if meant := slip.Mend(text); meant != nil && !slices.ContainsFunc(meant, isBad) {
			return " (" + slip.Why + "; write " + miswritten.AsYAML(meant) + ")"
		}
	}
	return ""
}

// Under gives the value with its patterns starting from each of these folders, which are relative to the root.
func (v Value) Under(bases ...string) Value {
	v.bases = bases
	return v
}

// Anywhere is for patterns that protect. Those that start with **/ then hold in all the root, and not only under the bases.
func (v Value) Anywhere() Value {
	v.isAnywhere = true
	return v
}

func (v Value) rebase(patterns []index.Pattern) (moved []index.Pattern) {
	if v.bases == nil {
		return patterns
	}
	for i, base := range v.bases {
		for _, p := range patterns {
			switch {
			case !v.isAnywhere || !p.StartsAnywhere():
				moved = append(moved, p.Under(base))
			case i == 0:
				moved = append(moved, p)
			}
		}
	}
	return moved
}

// Names reads one group or tool, or a list of them.
func (v Value) Names() (groups.Set, error) {
	if v.Given() && v.Empty() {
		return 0, v.Errorf("no group or tool is named; write a list, as in [read, search]")
	}
	var set groups.Set
	known := groups.Vocabulary()
	for _, item := range v.List() {
		name, err := item.OneOf("group or tool", known...)
		if err != nil {
			return 0, err
		}
		set |= groups.Of(name)
	}
	return set, nil
}
