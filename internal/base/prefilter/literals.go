// Package prefilter finds text that every match of a regular expression must contain. Searching for that text first is
// much faster than running the expression.
package prefilter

import (
	"bytes"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// Max is the most literals to search for. With more, searching for each in turn is slower than the regular expression.
const Max = 16

// Of returns literals, one of which occurs in every match of re. Go's regular expressions read some tens of megabytes a
// second, and bytes.Index thousands. If folded is true, search for the literals in the result of Lower.
func Of(re *syntax.Regexp) (literals [][]byte, folded bool) {
	for _, text := range required(re, &folded) {
		literals = append(literals, []byte(text))
	}
	if folded {
		for i, literal := range literals {
			literals[i] = Lower(nil, literal)
		}
	}
	return literals, folded && literals != nil
}

// Next returns the first offset of any literal at or after from, or len(text). offsets caches each literal's next
// occurrence, so that a rare literal is not searched for repeatedly. The caller starts each at -1.
func Next(text []byte, from int, literals [][]byte, offsets []int) int {
	for i, literal := range literals {
		if offsets[i] >= from {
			continue
		}
		if at := bytes.Index(text[from:], literal); at >= 0 {
			offsets[i] = from + at
		} else {
			offsets[i] = len(text)
		}
	}
	return slices.Min(offsets)
}

// required returns literals, one of which occurs in every match of re, or nil if it finds none. It sets *folded if it
// meets a literal that ignores case.
func required(re *syntax.Regexp, folded *bool) (texts []string) {
	switch re.Op {
	case syntax.OpLiteral:
		ignoresCase := re.Flags&syntax.FoldCase != 0
		*folded = *folded || ignoresCase
		// Lowering ASCII does nothing for other letters, and U+FFFD also matches bytes that are not UTF-8.
		runs := strings.FieldsFunc(string(re.Rune), func(r rune) bool {
			return r == '\n' || r == unicode.ReplacementChar || ignoresCase && r > unicode.MaxASCII
		})
		if len(runs) > 0 {
			return []string{slices.MaxFunc(runs, byLength)}
		}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpRepeat:
		if re.Op != syntax.OpRepeat || re.Min > 0 {
			return required(re.Sub[0], folded)
		}
	case syntax.OpConcat:
		for _, part := range re.Sub {
			if some := required(part, folded); shortest(some) > shortest(texts) {
				texts = some
			}
		}
	case syntax.OpAlternate:
		for _, choice := range re.Sub {
			some := required(choice, folded)
			texts = append(texts, some...)
			if some == nil || len(texts) > Max {
				return nil
			}
		}
	}
	return texts
}

func byLength(a, b string) int { return len(a) - len(b) }

func shortest(texts []string) int {
	if texts == nil {
		return 0
	}
	return len(slices.MinFunc(texts, byLength))
}

// Lower copies text into buf with its ASCII letters in lower case, eight bytes at a time. Unlike bytes.ToLower, it keeps
// every byte at its offset.
func Lower(buf, text []byte) []byte {
	const ones, high = 0x0101010101010101, 0x8080808080808080
	buf = append(append(buf[:0], text...), make([]byte, 7)...)
	for i := 0; i < len(text); i += 8 {
		word := binary.LittleEndian.Uint64(buf[i:])
		low := word &^ high
		// Set the high bit of each byte that is from 'A' to 'Z'. Shifted right by two, that is the lower-case bit.
		upper := (low + (0x80-'A')*ones) &^ (low + (0x7f-'Z')*ones) &^ word & high
		binary.LittleEndian.PutUint64(buf[i:], word|upper>>2)
	}
	return buf[:len(text)]
}
