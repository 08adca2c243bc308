package patch

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// header returns the lines of a section that come before its "---" line.
func header(before, after side) []string {
	lines := []string{"diff --git " + quoteName("a/", before.path) + " " + quoteName("b/", after.path)}
	switch {
	case before.mode == after.mode:
		// An unchanged mode has no line.
	case before.mode == "":
		lines = append(lines, "new file mode "+after.mode)
	case after.mode == "":
		lines = append(lines, "deleted file mode "+before.mode)
	default:
		lines = append(lines, "old mode "+before.mode, "new mode "+after.mode)
	}
	if before.path != after.path && before.mode != "" {
		lines = append(lines, "rename from "+quoteName("", before.path), "rename to "+quoteName("", after.path))
	}
	return lines
}

func (s side) label(prefix string) string {
	if s.mode == "" {
		return "/dev/null"
	}
	return quoteName(prefix, s.path)
}

// heading returns the name for a "---" or "+++" line. A name with a space ends with a tab, or patch(1) would stop at the space.
func (s side) heading(prefix string) string {
	label := s.label(prefix)
	if strings.Contains(label, " ") {
		return label + "\t"
	}
	return label
}

// quoteName quotes a path as git does with core.quotePath off. It also escapes every character that is not printable.
func quoteName(prefix, path string) string {
	var quoted strings.Builder
	for rest := path; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		switch {
		case r == '"' || r == '\\':
			quoted.WriteString(`\` + rest[:size])
		case r != utf8.RuneError && strconv.IsPrint(r):
			quoted.WriteString(rest[:size])
		default:
			for _, b := range []byte(rest[:size]) {
				fmt.Fprintf(&quoted, `\%03o`, b)
			}
		}
		rest = rest[size:]
	}
	if quoted.String() == path {
		return prefix + path
	}
	return `"` + prefix + quoted.String() + `"`
}
