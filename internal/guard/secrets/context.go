package secrets

// endsInEscape reports whether the last letter or digit of text only closes an
// escape, as in \n, %3D, \u0022 or a terminal's colour, and so is part of no word.
func endsInEscape(text []byte) bool {
	n := len(text)
	if hasSuffix(text, "m") && hasSuffix(text[:(digit|punctuation).before(text, n-1, 16)], "\x1b") {
		return true
	}
	percentEscape := n >= 3 && text[n-3] == '%'
	unicodeEscape := hasSuffix(text[:max(n-2, 0)], `\u00`)
	return backslash.at(text, n-2) || percentEscape || unicodeEscape
}

// inBlob reports whether text ends within URL-safe base64, in which any short prefix can occur by chance.
func inBlob(text []byte) bool {
	const (
		window         = 32
		minCaseChanges = 3
	)
	start := base64URL.before(text, len(text), window)
	if len(text)-start < window {
		// Python's RECORD files hold one such digest for each file installed.
		return hasSuffix(text[:start], "sha256=")
	}
	caseChanges := 0
	for i := start + 1; i < len(text); i++ {
		if classes[text[i-1]]|classes[text[i]] == lower|upper {
			caseChanges++
		}
	}
	return caseChanges >= minCaseChanges
}

// isPhrase reports whether text is short words in one case, as in your-api-key-goes-here.
func isPhrase(text []byte) bool {
	const longestWord, longestNumber = 15, 8
	var seen alphabet
	for from := 0; from < len(text); from++ {
		end := alnum.after(text, from, sample)
		if end-from > longestWord || digit.after(text, from, sample)-from > longestNumber {
			return false
		}
		for ; from < end; from++ {
			seen |= classes[text[from]]
		}
	}
	return seen&(lower|upper) != lower|upper
}
