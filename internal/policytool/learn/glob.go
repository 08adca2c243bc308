package learn

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// unspellable stands for a character that no pattern may hold: any but printable ASCII.
const unspellable = "[^ -~]"

// escape gives the glob that matches text itself.
func escape(text string) string {
	var glob strings.Builder
	for _, r := range text {
		switch {
		case strings.ContainsRune("\r\n\u200b\ufeff", r) || r == utf8.RuneError:
			glob.WriteString(unspellable)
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
	// These would be refused as a list written in one string, and as a stray space.
	text = strings.NewReplacer(",*", "[,]*", ", *", "[,] *").Replace(text)
	if last, _ := utf8.DecodeLastRuneInString(text); unicode.IsSpace(last) {
		return alone(text)
	}
	return text
}

// alone keeps a pattern from covering what is beneath its path, as it
// would with no wildcard in its last name. It makes a class of the last character.
func alone(pattern string) string {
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
