package secrets

import "bytes"

// The functions in this file tell what a person typed from what a vendor drew at random.
// Each asks for enough evidence that a random token passes less than once in ten million times.

// placeholderWords count in any letter case. A word of under seven letters would occur in real tokens by chance.
var placeholderWords = [...]string{
	"example", "placeholder", "redacted", "changeme", "replace", "notareal", "yourkey", "yourtoken", "yourapi", "yoursecret",
	"faketoken", "fakekey", "dummytoken", "dummykey", "testtoken", "testkey",
}

// publishedKeys are the beginnings of keys that are the same for everyone, because their vendors print them.
var publishedKeys = [...]string{
	"Eby8vdM02xNOcqFl", // Azurite, the emulator of Azure Storage
	"C2y6yDjf5/R+ob0N", // the emulator of Azure Cosmos DB
	"SyDOCAbC123dEf45", // Firebase's documentation
	"HdqTcvCH1vGWJxfS", // Telegram's documentation
}

// isMarked reports whether a whole token says that it is not real. sandboxfs puts "standin"
// in the values that it hands out in place of secrets, and AWS puts "EXAMPLE" in the keys of its documentation.
func isMarked(token []byte) bool {
	const standIn = "standin"
	for i, b := range token {
		if toLower(b) == standIn[0] && hasPrefixFold(token[i:], standIn) {
			return true
		}
	}
	return bytes.Contains(token, []byte("EXAMPLE"))
}

// isPlaceholder reports whether the text that should be a token's random part is something else.
// That part is of the given alphabet, and in a real token it has at least minLen bytes.
func isPlaceholder(text []byte, of alphabet, minLen int) bool {
	text = text[:min(len(text), sample)]
	if of&(dash|underscore) != 0 && isPhrase(text) {
		return true
	}
	// Random letters of one case look like words too often.
	if of&letter == letter && isWords(text, minLen) {
		return true
	}
	return isFiller(text) || isRepetition(text) || isPublished(text) || hasPlaceholderWord(text, minLen)
}

// hasPlaceholderWord reports whether one of placeholderWords begins in the first minLen bytes of text.
// A word that begins later may follow a real token, as in a host name.
func hasPlaceholderWord(text []byte, minLen int) bool {
	for i := range min(minLen, len(text)-1) {
		first := toLower(text[i])
		if !isCommonPair(first, text[i+1]) {
			continue // each of the words begins with a common pair
		}
		for _, word := range &placeholderWords {
			if word[0] == first && hasPrefixFold(text[i:], word) {
				return true
			}
		}
	}
	return false
}

func isPublished(text []byte) bool {
	for _, key := range &publishedKeys {
		if hasPrefix(text, key) {
			return true
		}
	}
	return false
}

// isFiller reports whether most of text repeats or counts up, as in xxxxxxxx, 12345678 and abc123def456.
func isFiller(text []byte) bool {
	// maxBreaks keeps a real token from passing because filler follows it.
	const maxBreaks = 12
	var lastLetter, lastDigit byte
	length, breaks := 0, 0
	for i, b := range text {
		if !alnum.at(text, i) {
			continue
		}
		last := &lastLetter
		if digit.at(text, i) {
			last = &lastDigit
		}
		if !continues(*last, toLower(b)) {
			breaks++
		}
		if breaks > maxBreaks {
			return false
		}
		*last = toLower(b)
		length++
	}
	return breaks*5 <= length
}

// continues reports whether b repeats a, or comes next in counting.
func continues(a, b byte) bool {
	return b == a || b == a+1 || (a == '9' && b == '0')
}

// isRepetition reports whether text is one short group over and over, as in 123123123.
func isRepetition(text []byte) bool {
	const longestGroup, minLen = 6, 16
	if len(text) < minLen {
		return false
	}
	for group := 1; group <= longestGroup; group++ {
		if bytes.Equal(text[group:], text[:len(text)-group]) {
			return true
		}
	}
	return false
}
