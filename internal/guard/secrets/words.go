package secrets

import "strings"

// isPhrase reports whether text is several short words in one case, as in your-api-key-goes-here.
// A word may end in a number, or be one.
func isPhrase(text []byte) bool {
	const minWords, longestWord, longestNumber = 4, 15, 8
	var seen alphabet
	words := 0
	for from := 0; from < len(text); from++ {
		number := letter.after(text, from, sample)
		end := digit.after(text, number, sample)
		if end-from > longestWord || end-number > longestNumber || letter.at(text, end) {
			return false
		}
		if end > from {
			words++
		}
		for ; from < end; from++ {
			seen |= classes[text[from]]
		}
	}
	return words >= minWords && seen&letter != letter
}

// isWords reports whether text reads as English words, joined as in an identifier or not separated at all.
// A real token may end after minLen bytes.
func isWords(text []byte, minLen int) bool {
	const (
		minScore = 24
		// Most random tokens soon fall below floor, which ends the search.
		floor = -15
	)
	score := 0
	for i := 1; i < len(text); i++ {
		// What comes before such a separator may be a whole token, so it must look like words by itself.
		if i >= minLen && !alnum.at(text, i) && score < minScore/2 {
			return false
		}
		score += wordScore(text, i)
		if score < floor {
			return false
		}
	}
	return score >= minScore
}

// wordScore says how much likelier text[i] is after text[i-1] in words than in random text, roughly in bits.
func wordScore(text []byte, i int) int {
	switch {
	case !alnum.at(text, i-1):
		return 0
	case !alnum.at(text, i):
		return 1 // a separator ends a word
	case digit.at(text, i-1) && continues(text[i-1], text[i]):
		return 0
	case digit.at(text, i-1) || digit.at(text, i):
		return -3
	case lower.at(text, i-1) && upper.at(text, i):
		return -2 // the next word in camelCase
	case upper.at(text, i-2) && upper.at(text, i-1) && lower.at(text, i):
		return -6 // the word after an acronym, which is rare in names and common in random text
	case isCommonPair(text[i-1], text[i]):
		return 2
	default:
		return -3
	}
}

// commonPairs has a set of bits for each letter: the letters that often follow it. These
// are about 38% of all pairs, and over 90% of the pairs within the words of Go's source.
var commonPairs = func() (table [26]uint32) {
	const followers = `
		a:bcdfgiklmnprstuvy b:aeilorsu c:acehiklorstu d:adeilorsu e:abcdefgilmnpqrstvwxy f:adefilorsu g:aehinorsu
		h:aeiortu i:abcdefglmnoprstvz j:eos k:eis l:adeilostuy m:abeimopsu n:acdefgiklnostuv o:abcdfgiklmnoprstuvw
		p:aeiloprstu q:u r:acdefgiklmnorstuvy s:acehilopstuy t:acefhiloprstuy u:abcefilmnprst v:aei w:aehior
		x:acefpt y:nops z:e`
	for entry := range strings.FieldsSeq(followers) {
		for _, next := range entry[len("a:"):] {
			table[entry[0]-'a'] |= 1 << (next - 'a')
		}
	}
	return table
}()

// isCommonPair reports whether a and b are letters, of either case, that often stand in that order.
func isCommonPair(a, b byte) bool {
	first := toLower(a) - 'a'
	second := toLower(b) - 'a'
	return first < 26 && second < 26 && commonPairs[first]&(1<<second) != 0
}
