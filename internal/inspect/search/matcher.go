package search

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"unicode"

	"github.com/sandboxfs/sandboxfs/internal/base/prefilter"
)

const (
	maxPattern = 4096
	// maxProgram bounds a compiled pattern, whose size multiplies the cost of every byte.
	maxProgram = 10_000
)

// Matcher finds the lines that match one pattern. It is safe for concurrent use.
// It runs the regular expression only on the lines that a faster prefilter has not ruled out.
type Matcher struct {
	re *regexp.Regexp
	// literals, if not nil, are strings of which every match contains one.
	literals [][]byte
	// isFolded says that literals are in lower case, and are to be looked for in lower-cased text.
	isFolded bool
	// isLiteral says that the pattern is just its one literal, so that re need not run.
	isLiteral bool
	// stretch is the prefilter for a pattern without literals. It may be nil too.
	stretch *prefilter.Stretch
	// asWords matches the pattern only as whole words. It is nil unless the pattern is plain text that starts and ends with a word.
	asWords *Matcher
}

// MatchOptions say how to read a pattern.
type MatchOptions struct {
	IgnoreCase bool
	// Fixed takes the pattern as plain text, and not as a regular expression.
	Fixed bool
}

// notWord matches a character that cannot be part of a word.
const notWord = `[^\pL\pN\pM_]`

// NewMatcher compiles a pattern.
func NewMatcher(pattern string, options MatchOptions) (*Matcher, error) {
	if len(pattern) > maxPattern {
		return nil, fmt.Errorf("the pattern is longer than %d bytes; shorten it", maxPattern)
	}
	if options.Fixed {
		pattern = regexp.QuoteMeta(pattern)
	}
	m, err := compile(pattern, options)
	if err != nil {
		return nil, err
	}
	if parsed, _ := syntax.Parse(pattern, syntax.Perl); parsed.Op == syntax.OpLiteral && isWords(parsed.Rune) {
		m.asWords, err = compile(`(^|`+notWord+`)(?:`+parsed.String()+`)($|`+notWord+`)`, options)
	}
	return m, err
}

func isWords(text []rune) bool {
	isWordPart := func(r rune) bool { return r == '_' || unicode.In(r, unicode.L, unicode.N, unicode.M) }
	return isWordPart(text[0]) && isWordPart(text[len(text)-1])
}

func compile(pattern string, options MatchOptions) (*Matcher, error) {
	flags := syntax.Perl
	prefix := ""
	if options.IgnoreCase {
		flags |= syntax.FoldCase
		prefix = "(?i)"
	}
	parsed, err := syntax.Parse(pattern, flags)
	if err != nil {
		return nil, fmt.Errorf("%w; patterns are RE2, much as for grep -E, and -F takes plain text", err)
	}
	if program, err := syntax.Compile(parsed.Simplify()); err != nil || len(program.Inst) > maxProgram {
		return nil, errors.New("the pattern is too complex; use fewer or smaller repetitions")
	}
	re, err := regexp.Compile(prefix + pattern)
	if err != nil {
		return nil, err
	}
	m := &Matcher{re: re}
	m.literals, m.isFolded = prefilter.Of(parsed)
	m.isLiteral = parsed.Op == syntax.OpLiteral && len(m.literals) == 1 && len(m.literals[0]) == len(string(parsed.Rune))
	if m.literals == nil {
		m.stretch = prefilter.StretchOf(parsed)
	}
	return m, nil
}

// nextCandidate returns the first offset, at or after from, at which text could have a match, or len(text) if there is none.
// positions caches where each literal occurs next. It starts as -1 for each, and is passed again for the same text.
func (m *Matcher) nextCandidate(text []byte, from int, positions []int) int {
	switch {
	case m.literals != nil:
		return prefilter.Next(text, from, m.literals, positions)
	case m.stretch != nil:
		return m.stretch.Find(text, from)
	}
	return from
}
