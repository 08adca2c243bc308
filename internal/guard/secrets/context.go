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
		if (classes[text[i-1]]|classes[text[i]])&letter == letter {
			caseChanges++
		}
	}
	return caseChanges >= minCaseChanges
}
