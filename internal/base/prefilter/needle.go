// Package prefilter finds what every match of a regular expression must hold, which is far quicker to look for.
package prefilter

import (
	"bytes"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// Max is where looking for each in turn stops being quicker than the regular expression.
const Max = 16

// Of gives pieces of text, one of which is in every match. Go's regular
// expressions read some tens of megabytes a second, and bytes.Index thousands.
// If folded, they are to be sought in what Lower makes of the text.
func Of(re *syntax.Regexp) (needles [][]byte, folded bool) {
	for _, text := range required(re, &folded) {
		needles = append(needles, []byte(text))
	}
	if folded {
		for i, needle := range needles {
			needles[i] = Lower(nil, needle)
		}
	}
	return needles, folded && needles != nil
}

// Next is the first place of any needle at or after from, or the end of haystack. places starts
// as -1 for each needle and remembers where it is, so that a rare one is not sought again and again.
func Next(haystack []byte, from int, needles [][]byte, places []int) int {
	for i, needle := range needles {
		if places[i] < from {
			if places[i] = from + bytes.Index(haystack[from:], needle); places[i] < from {
				places[i] = len(haystack)
			}
		}
	}
	return slices.Min(places)
}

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
			if texts = append(texts, some...); some == nil || len(texts) > Max {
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

// Lower keeps every offset, which bytes.ToLower does not, and takes eight bytes at a time.
func Lower(buf, text []byte) []byte {
	const ones, high = 0x0101010101010101, 0x8080808080808080
	buf = append(append(buf[:0], text...), make([]byte, 7)...)
	for i := 0; i < len(text); i += 8 {
		word := binary.LittleEndian.Uint64(buf[i:])
		low := word &^ high
		upper := (low + (0x80-'A')*ones) &^ (low + (0x7f-'Z')*ones) &^ word & high
		binary.LittleEndian.PutUint64(buf[i:], word|upper>>2)
	}
	return buf[:len(text)]
}
