// Package secrets finds credentials in bytes, by their shape alone.
//
// It asks for no checksum, so a made-up key counts like a real one, unless it is
// plainly a placeholder. It does not see a secret that is encoded, compressed or
// cut into pieces, nor one that has neither a prefix nor a name beside it.
package secrets

import (
	"iter"
	"regexp"
)

// Reach is the longest match, with whatever context it needs on either side.
const Reach = 8 << 10

// Pattern is a user's own kind of secret.
type Pattern struct {
	Kind   string
	Regexp *regexp.Regexp
}

// Match is where a secret lies. One that is known only by its name includes the name.
type Match struct {
	// Kind is a noun phrase without an article, such as "AWS access key".
	Kind       string
	Start, End int
}

// Scanner finds secrets. It is safe for concurrent use.
type Scanner struct {
	builtin *anchorTable
	custom  []*customPattern
}

// New gives a scanner for the user's patterns and, if builtin, the usual tokens and private keys.
func New(builtin bool, custom []Pattern) *Scanner {
	s := &Scanner{}
	if builtin {
		s.builtin = newAnchorTable(formats())
	}
	for _, p := range custom {
		s.custom = append(s.custom, newCustomPattern(p))
	}
	return s
}

// Find gives the secrets in data. They come in any order, and may overlap.
func (s *Scanner) Find(data []byte) iter.Seq[Match] {
	return func(yield func(Match) bool) { s.find(data, yield) }
}

func (s *Scanner) find(data []byte, yield func(Match) bool) {
	if s.builtin != nil && !s.builtin.find(data, yield) {
		return
	}
	for _, p := range s.custom {
		if !p.find(data, yield) {
			return
		}
	}
}
