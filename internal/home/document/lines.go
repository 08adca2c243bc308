package document

import (
	"fmt"
	"strings"
)

// lineFormat is that of git, npm, pip and go env. Each member is one key of one section, and holds
// the lines that set it, as they were written.
type lineFormat struct{}

type assignment struct{ header, lines string }

func (lineFormat) parse(text []byte) (top Object, _ error) {
	header := ""
	last := -1
	positions := map[string]int{}
	continued := false
	for line := range strings.Lines(string(text)) {
		line = strings.TrimRight(line, "\r\n")
		trimmed := strings.TrimSpace(line)
		name, _, assigns := strings.Cut(trimmed, "=")
		// git continues a value after a backslash, and pip on an indented line.
		continues := last >= 0 && (continued || !assigns && line != trimmed && strings.Contains(trimmed, "/"))
		continued = strings.HasSuffix(line, `\`)
		switch {
		case continues:
		case trimmed == "" || trimmed[0] == '#' || trimmed[0] == ';':
			continue
		case trimmed[0] == '[':
			header = trimmed
			last = -1
			continue
		default:
			key := header + "\n" + strings.ToLower(strings.TrimSpace(name))
			if _, known := positions[key]; !known {
				positions[key] = len(top)
				top = append(top, Member{Key: key, Value: assignment{header: header}})
			}
			last = positions[key]
		}
		earlier := top[last].Value.(assignment)
		top[last].Value = assignment{header: header, lines: earlier.lines + line + "\n"}
	}
	return top, nil
}

func (lineFormat) render(top Object) ([]byte, error) {
	var unsectioned, sections []byte
	header := ""
	for _, member := range top {
		a := member.Value.(assignment)
		if a.header == "" {
			unsectioned = append(unsectioned, a.lines...)
			continue
		}
		if a.header != header {
			header = a.header
			sections = fmt.Appendln(sections, header)
		}
		sections = append(sections, a.lines...)
	}
	return append(unsectioned, sections...), nil
}
