package secrets

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/base/prefilter"
)

// customPattern is a user's pattern, with a prefilter that keeps the regular expression from running on most bytes.
type customPattern struct {
	Pattern
	// literals, if not nil, are texts of which every match contains one. If folded is set, they are searched for in lower case.
	literals [][]byte
	folded   bool
	// stretch is the prefilter for a linewise pattern that has no literals.
	stretch *prefilter.Stretch
	// linewise means that matching each line by itself finds the same as matching the whole text.
	linewise bool
	lowered  sync.Pool // of *[]byte
}

func newCustomPattern(p Pattern) *customPattern {
	custom := &customPattern{Pattern: p, lowered: sync.Pool{New: func() any { return new([]byte) }}}
	if parsed, err := syntax.Parse(p.Regexp.String(), syntax.Perl); err == nil {
		custom.literals, custom.folded = prefilter.Of(parsed)
		custom.linewise = !spansLines(parsed)
		if custom.linewise && custom.literals == nil {
			custom.stretch = prefilter.StretchOf(parsed)
		}
	}
	return custom
}

// spansLines reports whether re can match a newline, or is anchored to the start or end of the whole text.
func spansLines(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpAnyChar, syntax.OpBeginText, syntax.OpEndText:
		return true
	case syntax.OpLiteral:
		return slices.Contains(re.Rune, '\n')
	case syntax.OpCharClass:
		for bounds := range slices.Chunk(re.Rune, 2) {
			if bounds[0] <= '\n' && '\n' <= bounds[1] {
				return true
			}
		}
	}
	return slices.ContainsFunc(re.Sub, spansLines)
}

func (p *customPattern) find(data []byte, yield func(Match) bool) bool {
	if p.literals == nil && p.stretch == nil {
		return p.match(data, 0, yield)
	}
	searched := data
	if p.folded {
		buffer := p.lowered.Get().(*[]byte)
		defer p.lowered.Put(buffer)
		*buffer = prefilter.Lower(*buffer, data)
		searched = *buffer
	}
	var places [prefilter.Max]int
	next := places[:len(p.literals)]
	for i := range next {
		next[i] = -1
	}
	for from := 0; from < len(data); {
		var at int
		if p.stretch != nil {
			at = p.stretch.Find(searched, from)
		} else {
			at = prefilter.Next(searched, from, p.literals, next)
		}
		if at == len(data) {
			break
		}
		if !p.linewise {
			return p.match(data, 0, yield)
		}
		start := from + bytes.LastIndexByte(data[from:at], '\n') + 1
		line, _, _ := bytes.Cut(data[start:], []byte{'\n'})
		if !p.match(line, start, yield) {
			return false
		}
		from = start + len(line) + 1
	}
	return true
}

// match runs the regular expression on text. It drops empty matches, and yields a match longer than Reach in pieces.
func (p *customPattern) match(text []byte, offset int, yield func(Match) bool) bool {
	for _, found := range p.Regexp.FindAllIndex(text, -1) {
		for start, end := offset+found[0], offset+found[1]; start < end; start += Reach {
			if !yield(Match{p.Kind, start, min(end, start+Reach)}) {
				return false
			}
		}
	}
	return true
}
