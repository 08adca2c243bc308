package search

import (
	"regexp/syntax"
	"unicode"
)

// stretch is so many bytes in a row, all from one class. It stands in for the
// needles of a pattern that has none, such as [0-9]{12}.
type stretch struct {
	class  [256]bool
	length int
}

// stretchOf gives the longest stretch that is in every match, or nil.
func stretchOf(re *syntax.Regexp) (longest *stretch) {
	switch re.Op {
	case syntax.OpCharClass:
		s := &stretch{length: 1}
		for i := 0; i < len(re.Rune); i += 2 {
			for r := re.Rune[i]; r <= min(re.Rune[i+1], unicode.MaxASCII); r++ {
				s.class[r] = r != '\n'
			}
			for b := int(unicode.MaxASCII) + 1; re.Rune[i+1] > unicode.MaxASCII && b < len(s.class); b++ {
				s.class[b] = true
			}
		}
		return s
	case syntax.OpCapture, syntax.OpPlus:
		return stretchOf(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			if longest = stretchOf(re.Sub[0]); re.Sub[0].Op == syntax.OpCharClass {
				longest.length = re.Min
			}
		}
	case syntax.OpConcat:
		for _, part := range re.Sub {
			if s := stretchOf(part); s != nil && (longest == nil || s.length > longest.length) {
				longest = s
			}
		}
	}
	return longest
}

// find gives where the first stretch at or after from begins, or the end of text.
// It looks at each place's last byte first, so it skips most of the others.
func (s *stretch) find(text []byte, from int) int {
	for known := from; from+s.length <= len(text); {
		end := from + s.length
		i := end - 1
		for i >= known && s.class[text[i]] {
			i--
		}
		if i < known {
			return from
		}
		from, known = i+1, end
	}
	return len(text)
}
