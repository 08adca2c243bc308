package strictyaml

// Near reports whether word could be a slip of the fingers for known: the same, or two edits away.
func Near(word, known string) bool {
	const edits = 2
	return len(word) <= len(known)+edits && distance(fold(word), fold(known)) <= edits
}
