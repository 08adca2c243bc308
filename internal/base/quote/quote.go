// Package quote makes hostile text safe to show. File and process names are chosen by the agent, and
// may hold newlines, terminal escapes, bidirectional overrides and bytes that are not UTF-8.
//
// Nothing here hides look-alike letters: what is printable is shown as it is.
package quote

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Name returns s for a terminal: as it is if it is plain, and otherwise as a Go string literal.
// Only a literal starts with a double quote, so the name can always be recovered.
func Name(s string) string {
	if plain(s) && !strings.HasPrefix(s, `"`) {
		return s
	}
	return strconv.Quote(s)
}

// Single returns s for use within a sentence: in single quotes if it is plain and holds none,
// and otherwise as a Go string literal.
func Single(s string) string {
	if plain(s) && !strings.Contains(s, "'") {
		return "'" + s + "'"
	}
	return strconv.Quote(s)
}

// Line returns prose as one harmless line, with whatever is not printable escaped in place.
// Backslashes are left alone, so text that is already quoted passes through unchanged.
func Line(s string) string {
	if plain(s) {
		return s
	}
	var line strings.Builder
	for s != "" {
		_, size := utf8.DecodeRuneInString(s)
		char := s[:size]
		if !plain(char) {
			literal := strconv.Quote(char)
			char = literal[1 : len(literal)-1]
		}
		line.WriteString(char)
		s = s[size:]
	}
	return line.String()
}

// plain reports whether s is valid UTF-8 and every character in it is printable.
func plain(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) })
}

// List joins at most limit names for a sentence, and counts the rest.
func List(names []string, limit int) string {
	var shown []string
	for _, name := range names[:min(len(names), limit)] {
		shown = append(shown, Name(name))
	}
	list := strings.Join(shown, ", ")
	if more := len(names) - len(shown); more > 0 {
		list += " and " + strconv.Itoa(more) + " more"
	}
	return list
}
