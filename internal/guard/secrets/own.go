package secrets

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/base/prefilter"
)

// ownPattern is a user's pattern, with what spares most bytes from its regular expression.
type ownPattern struct {
	Pattern
	needles [][]byte
	folded  bool
	stretch *prefilter.Stretch
	// linewise says that the pattern finds the same in each line as in the whole.
	linewise bool
	lowered  sync.Pool // of *[]byte
}

func newOwnPattern(p Pattern) *ownPattern {
	own := &ownPattern{Pattern: p, lowered: sync.Pool{New: func() any { return new([]byte) }}}
	if parsed, err := syntax.Parse(p.Regexp.String(), syntax.Perl); err == nil {
		own.needles, own.folded = prefilter.Of(parsed)
		if own.linewise = !seesPastLine(parsed); own.linewise && own.needles == nil {
			own.stretch = prefilter.StretchOf(parsed)
		}
	}
	return own
}

func seesPastLine(re *syntax.Regexp) bool {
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
	return slices.ContainsFunc(re.Sub, seesPastLine)
}

func (p *ownPattern) find(data []byte, yield func(Match) bool) bool {
	if p.needles == nil && p.stretch == nil {
		return p.match(data, 0, yield)
	}
	haystack := data
	if p.folded {
		buffer := p.lowered.Get().(*[]byte)
		defer p.lowered.Put(buffer)
		*buffer = prefilter.Lower(*buffer, data)
		haystack = *buffer
	}
	var places [prefilter.Max]int
	next := places[:len(p.needles)]
	for i := range next {
		next[i] = -1
	}
	for from := 0; from < len(data); {
		var at int
		if p.stretch != nil {
			at = p.stretch.Find(haystack, from)
		} else {
			at = prefilter.Next(haystack, from, p.needles, next)
		}
		if at == len(data) {
			break
		} else if !p.linewise {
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

// match gives nothing for an empty match, and one longer than Reach in pieces.
func (p *ownPattern) match(text []byte, offset int, yield func(Match) bool) bool {
	for _, found := range p.Regexp.FindAllIndex(text, -1) {
		for start, end := offset+found[0], offset+found[1]; start < end; start += Reach {
			if !yield(Match{p.Kind, start, min(end, start+Reach)}) {
				return false
			}
		}
	}
	return true
}
