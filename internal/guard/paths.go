package guard

import (
	"cmp"
	"strings"

	"github.com/sandboxfs/sandboxfs/index"
)

// paths is a set of paths, with all that lies beneath them.
type paths struct {
	*index.Index
	patterns []index.Pattern
}

func pathsOf(patterns []index.Pattern) paths {
	return paths{index.New(withBeneath(patterns)), patterns}
}

func (p paths) has(path string) bool {
	var buffer [16]int32 // on the stack, so that matching does not allocate
	return len(p.Match(path, buffer[:0])) > 0
}

func (p paths) String() string {
	const shown = 3
	var names []string
	for _, pattern := range p.patterns[:min(shown, len(p.patterns))] {
		names = append(names, pattern.Written())
	}
	if len(p.patterns) > shown {
		names = append(names, "and more")
	}
	return cmp.Or(strings.Join(names, ", "), "nothing")
}
