package index

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

type kind uint8

const (
	literal    kind = iota
	wild            // a glob within one name
	doubleStar      // **: any number of names
)

// segment is what a pattern holds between two slashes.
type segment struct {
	kind   kind
	text   string // a literal's name without escapes, or a wild segment's glob
	weight int    // literal characters
	// prefix and suffix are the literal text that a glob starts and ends with. infix is its longest literal run between two
	// wildcards.
	prefix, suffix, infix string
	example               string
	// oneStar says that the prefix and suffix are all there is to match.
	oneStar bool
}

// exampleName stands for a * in example paths.
const exampleName = "example"

func parseSegment(glob string) (segment, error) {
	if glob == "**" {
		return segment{kind: doubleStar}, nil
	}
	var runs []string // the literal text around the wildcards
	var run, example strings.Builder
	seg := segment{kind: wild, text: glob}
	for rest := glob; rest != ""; {
		text, isLiteral, size, err := nextToken(rest)
		if err != nil {
			return segment{}, err
		}
		rest = rest[size:]
		example.WriteString(text)
		if isLiteral {
			run.WriteString(text)
			seg.weight++
		} else {
			runs = append(runs, run.String())
			run.Reset()
		}
	}
	if runs == nil {
		return segment{kind: literal, text: run.String(), weight: seg.weight}, nil
	}
	seg.prefix = runs[0]
	seg.suffix = run.String()
	seg.example = example.String()
	seg.oneStar = glob == seg.prefix+"*"+seg.suffix
	for _, run := range runs[1:] {
		if len(run) > len(seg.infix) {
			seg.infix = run
		}
	}
	return seg, nil
}

// nextToken reads one character or wildcard, and gives text that matches it.
func nextToken(glob string) (text string, isLiteral bool, size int, err error) {
	switch glob[0] {
	case '*':
		if strings.HasPrefix(glob, "**") {
			// doublestar would take it for one *, and leave deeper files uncovered.
			return "", false, 0, errors.New("** must stand alone between slashes, as in src/**/*.pem; within a name write one *")
		}
		return exampleName, false, 1, nil
	case '?':
		return "x", false, 1, nil
	case '[':
		end := classEnd(glob, 0)
		if end < 0 {
			return "", false, 0, errors.New(`a [ is not closed within its name; close it, or write \[`)
		}
		return classExample(glob[:end+1]), false, end + 1, nil
	case '\\':
		r, size := utf8.DecodeRuneInString(glob[1:])
		if size == 0 || unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '_' || strings.HasPrefix(glob, `\**`) {
			return "", false, 0, fmt.Errorf(`\ is an escape; separate folders with /`)
		}
		return string(r), true, 1 + size, nil
	}
	_, size = utf8.DecodeRuneInString(glob)
	return glob[:size], true, size, nil
}

// classEnd is the offset of the ] that closes the class opened at start, or -1.
func classEnd(glob string, start int) int {
	i := start + 1
	if i < len(glob) && (glob[i] == '!' || glob[i] == '^') {
		i++
	}
	if i < len(glob) && glob[i] == ']' {
		i++
	}
	for ; i < len(glob); i++ {
		switch glob[i] {
		case '\\':
			i++
		case ']':
			return i
		}
	}
	return -1
}

// classExample returns a character that the class matches. It tries the dot last, because "." alone is not a file name.
func classExample(class string) string {
	for _, r := range "x0X_" + strings.ReplaceAll(class, ".", "") + "é-~世." {
		if doublestar.MatchUnvalidated(class, string(r)) {
			return string(r)
		}
	}
	return "x"
}

func hasWildcard(name string) bool {
	seg, err := parseSegment(name)
	return err == nil && seg.kind != literal
}

// mayMatch rules out most names by their first and last bytes. It is small enough to be inlined.
func (s *segment) mayMatch(name string) bool {
	return name == "" || (s.prefix == "" || s.prefix[0] == name[0]) &&
		(s.suffix == "" || s.suffix[len(s.suffix)-1] == name[len(name)-1])
}

func (s *segment) matches(name string) bool {
	if len(name) < len(s.prefix)+len(s.suffix) || !strings.HasSuffix(name, s.suffix) || !strings.HasPrefix(name, s.prefix) {
		return false
	}
	return s.oneStar || strings.Contains(name, s.infix) && doublestar.MatchUnvalidated(s.text, name)
}

// exampleBeneath is a path strictly beneath dir that the remaining segments match.
func exampleBeneath(dir string, rest []segment) string {
	names := []string{dir}
	for _, seg := range rest {
		switch seg.kind {
		case literal:
			names = append(names, seg.text)
		case wild:
			names = append(names, seg.example)
		}
	}
	if len(names) == 1 {
		names = append(names, exampleName)
	}
	return path.Join(names...)
}
