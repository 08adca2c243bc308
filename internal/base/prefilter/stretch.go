package prefilter

import (
	"regexp/syntax"
	"unicode"
)

// Stretch is a fixed number of consecutive bytes from one character class. It is the prefilter for a pattern that has no
// literal, such as [0-9]{12}.
type Stretch struct {
	class  [256]bool
	length int
}

// StretchOf gives the longest stretch that is in every match within one line, or nil.
func StretchOf(re *syntax.Regexp) (longest *Stretch) {
	switch re.Op {
	case syntax.OpCharClass:
		s := &Stretch{length: 1}
		for i := 0; i < len(re.Rune); i += 2 {
			for r := re.Rune[i]; r <= min(re.Rune[i+1], unicode.MaxASCII); r++ {
				s.class[r] = r != '\n'
			}
			// If the range has any non-ASCII character, accept every non-ASCII byte.
			for b := int(unicode.MaxASCII) + 1; re.Rune[i+1] > unicode.MaxASCII && b < len(s.class); b++ {
				s.class[b] = true
			}
		}
		return s
	case syntax.OpCapture, syntax.OpPlus:
		return StretchOf(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			longest = StretchOf(re.Sub[0])
			if re.Sub[0].Op == syntax.OpCharClass {
				longest.length = re.Min
			}
		}
	case syntax.OpConcat:
		for _, part := range re.Sub {
			if s := StretchOf(part); s != nil && (longest == nil || s.length > longest.length) {
				longest = s
			}
		}
	}
	return longest
}

// Find returns the offset of the first stretch at or after from, or len(text). It checks each candidate from its last
// byte backwards, so a mismatch skips most of the other bytes.
func (s *Stretch) Find(text []byte, from int) int {
	for known := from; from+s.length <= len(text); {
		end := from + s.length
		i := end - 1
		for i >= known && s.class[text[i]] {
			i--
		}
		if i < known {
			return from
		}
		from = i + 1
		known = end
	}
	return len(text)
}
