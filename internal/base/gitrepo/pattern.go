package gitrepo

import (
	"path"
	"strings"
)

// maxPatterns is how many lines of one ignore file count.
const maxPatterns = 5000

// pattern is one line of an ignore file, after gitignore(5).
type pattern struct {
	// names match a path's components, from the folder of the file. "**" matches any number of them.
	names                []string
	negated, foldersOnly bool
}

func parsePatterns(text []byte) (patterns []pattern) {
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\uFEFF")) {
		if p, ok := parsePattern(strings.TrimRight(line, "\r\n")); ok && len(patterns) < maxPatterns {
			patterns = append(patterns, p)
		}
	}
	return patterns
}

func parsePattern(line string) (p pattern, ok bool) {
	for strings.HasSuffix(line, " ") && !strings.HasSuffix(line, `\ `) {
		line = line[:len(line)-1]
	}
	if strings.HasPrefix(line, "#") {
		return p, false
	}
	line, p.negated = strings.CutPrefix(line, "!")
	line, p.foldersOnly = strings.CutSuffix(line, "/")
	if line == "" {
		return p, false
	}
	if !strings.Contains(line, "/") {
		line = "**/" + line
	} else if strings.HasSuffix(line, "/**") {
		line += "/*" // it matches what is in the folder, and not the folder
	}
	p.names = strings.Split(strings.ReplaceAll(strings.TrimPrefix(line, "/"), "[!", "[^"), "/")
	return p, true
}

// matches reports whether p matches a path's components. It backtracks only to the latest "**", so its time is at most
// the product of the two lengths.
func (p pattern) matches(names []string, isDir bool) bool {
	if p.foldersOnly && !isDir || !matchesName(p.names[len(p.names)-1], names[len(names)-1]) {
		return false
	}
	next := 0
	name := 0
	afterStars := -1
	resumeAt := 0
	for name < len(names) {
		switch {
		case next < len(p.names) && p.names[next] == "**":
			next++
			afterStars = next
			resumeAt = name
		case next < len(p.names) && matchesName(p.names[next], names[name]):
			next++
			name++
		case afterStars >= 0:
			resumeAt++
			next = afterStars
			name = resumeAt
		default:
			return false
		}
	}
	return next == len(p.names)
}

func matchesName(glob, name string) bool {
	matched, _ := path.Match(glob, name) // a malformed pattern matches nothing, as in git
	return matched
}
