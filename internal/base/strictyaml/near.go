package strictyaml

// Near reports whether word could be a typo for known: the same, or at most two edits away.
func Near(word, known string) bool {
	const edits = 2
	return len(word) <= len(known)+edits && distance(normalize(word), normalize(known)) <= edits
}
