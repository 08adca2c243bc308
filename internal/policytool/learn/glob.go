package learn

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// nonASCIIClass replaces a character that a pattern cannot contain. It matches any character except printable ASCII.
const nonASCIIClass = "[^ -~]"

// escape gives the glob that matches text itself.
func escape(text string) string {
	var glob strings.Builder
	for _, r := range text {
		switch {
		case strings.ContainsRune("\r\n\u200b\ufeff", r) || r == utf8.RuneError:
			glob.WriteString(nonASCIIClass)
		case strings.ContainsRune(`\*?[]{}`, r):
			glob.WriteString(`\` + string(r))
		default:
			glob.WriteRune(r)
		}
	}
	return glob.String()
}

// patternOf joins a path and globs beneath it into a pattern. It always has the prefix,
// without which a name such as sandbox, ~ or !x would mean something else.
func patternOf(path string, globs ...string) string {
	parts := []string{"sandbox"}
	if path != "." {
		parts = append(parts, escape(path))
	}
	text := strings.Join(append(parts, globs...), "/")
	// The pattern parser takes ",*" for a list written in one string, and refuses a trailing space, so put those characters
	// in classes.
	text = strings.NewReplacer(",*", "[,]*", ", *", "[,] *").Replace(text)
	if last, _ := utf8.DecodeLastRuneInString(text); unicode.IsSpace(last) {
		return withoutDescendants(text)
	}
	return text
}

// withoutDescendants makes a pattern match its own path only. A pattern with no wildcard in its last name also covers
// everything beneath it, so the last character is turned into a class.
func withoutDescendants(pattern string) string {
	last, size := utf8.DecodeLastRuneInString(pattern)
	rest := pattern[:len(pattern)-size]
	escaped := (len(rest)-len(strings.TrimRight(rest, `\`)))%2 == 1
	switch {
	case escaped:
		return rest[:len(rest)-1] + `[\` + string(last) + "]"
	case last == ']':
		return pattern
	case strings.ContainsRune("!^-", last):
		return rest + `[\` + string(last) + "]"
	}
	return rest + "[" + string(last) + "]"
}
