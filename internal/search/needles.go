package search

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// maxNeedles is where looking for each in turn stops being quicker than the regular expression.
const maxNeedles = 16

// needlesOf gives pieces of text, one of which is in every match. Go's regular
// expressions read some tens of megabytes a second, and bytes.Index thousands.
func needlesOf(re *syntax.Regexp) (needles [][]byte, folded bool) {
	for _, text := range required(re, &folded) {
		needles = append(needles, []byte(text))
	}
	if folded {
		for i, needle := range needles {
			needles[i] = lowerASCII(nil, needle)
		}
	}
	return needles, folded && needles != nil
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
			if texts = append(texts, some...); some == nil || len(texts) > maxNeedles {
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

// lowerASCII keeps every offset, which bytes.ToLower does not, and takes eight bytes at a time.
func lowerASCII(buf, text []byte) []byte {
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
