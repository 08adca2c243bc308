package secrets

// endsInEscape reports whether the last letter or digit of text only closes an
// escape, as in \n, %3D, \u0022 or a terminal's colour, and so is part of no word.
func endsInEscape(text []byte) bool {
	n := len(text)
	if ends(text, "m") && ends(text[:(digit|punctuation).before(text, n-1, 16)], "\x1b") {
		return true
	}
	return backslash.at(text, n-2) || n >= 3 && text[n-3] == '%' || ends(text[:max(n-2, 0)], `\u00`)
}

// inBlob reports whether text ends within URL-safe base64, where every short prefix turns up sooner or later.
func inBlob(text []byte) bool {
	const stretch, leastFlips = 32, 3
	start := base64URL.before(text, len(text), stretch)
	if len(text)-start < stretch {
		// Python's RECORD files hold one such digest for each file installed.
		return ends(text[:start], "sha256=")
	}
	flips := 0
	for i := start + 1; i < len(text); i++ {
		if classes[text[i-1]]|classes[text[i]] == lower|upper {
			flips++
		}
	}
	return flips >= leastFlips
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
