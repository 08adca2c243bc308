package standin

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

const doItYourself = "make that change yourself, and discard this one"

// merge has the three versions of a file, by key: what the sandbox was shown, what it has made of that, and the host's.
type merge struct{ shown, wanted, host map[string]assignment }

// Merge gives the host's file with the keys that the sandbox has changed since it was shown base, and the lines that it has added.
// The host's other lines stay as they are. It fails if the result would have a stand-in.
func Merge(file string, base, wanted, host []byte) ([]byte, error) {
	parse := parserFor(file)
	text := string(host)
	m := merge{shown: lastOfEach(parse(string(base))), wanted: lastOfEach(parse(string(wanted))), host: lastOfEach(parse(text))}
	if err := m.check(text); err != nil {
		return nil, err
	}
	lineBreak := "\n"
	if strings.Contains(text, "\r\n") {
		lineBreak = "\r\n"
	}
	for _, a := range slices.Backward(parse(text)) {
		if !m.isChanged(a.key) {
			continue
		}
		line := ""
		if after, isKept := m.wanted[a.key]; isKept && a == m.host[a.key] {
			line = after.lead + after.written + lineBreak
		}
		text = text[:a.start] + line + text[a.end:]
	}
	for _, line := range m.addedLines(parse, string(base), string(wanted)) {
		if IsIn([]byte(line)) {
			return nil, errors.New("a new line has a stand-in; " + doItYourself)
		}
		if text != "" && !strings.HasSuffix(text, "\n") {
			text += lineBreak
		}
		text += line + lineBreak
	}
	return []byte(text), nil
}

func (m merge) isChanged(key string) bool {
	before, wasThere := m.shown[key]
	after, isThere := m.wanted[key]
	return wasThere != isThere || before.value != after.value
}

func (m merge) check(hostText string) error {
	for key, a := range m.wanted {
		if !m.isChanged(key) {
			continue
		}
		if m.hasStandIn(a.value) {
			return fmt.Errorf("%s would get a stand-in in place of a real value; %s", quote.Single(key), doItYourself)
		}
		isSet := regexp.MustCompile(`(?m)^[^#\n]*\b` + regexp.QuoteMeta(key) + `[ \t]*=`).MatchString(hostText)
		if _, isParsed := m.host[key]; isSet && !isParsed {
			return fmt.Errorf("your file sets %s in a line that the sandbox was not shown; %s", quote.Single(key), doItYourself)
		}
	}
	return nil
}

// hasStandIn reports whether a new value comes from one that the sandbox was shown in place of another.
func (m merge) hasStandIn(value string) bool {
	for key, a := range m.shown {
		if a.value == m.host[key].value {
			continue
		}
		// The sandbox could have chosen a short one, such as 1111, by itself. Not if that one's key has gone at the same time.
		_, isKept := m.wanted[key]
		if len(a.value) >= minLength && strings.Contains(value, strings.TrimPrefix(a.value, "0x")) || !isKept && value == a.value {
			return true
		}
	}
	return IsIn([]byte(value))
}

// addedLines gives the assignments to keys that the host lacks, and the new lines that are no assignment, in their order.
func (m merge) addedLines(parse func(string) []assignment, base, wanted string) (lines []string) {
	baseLines := strings.Split(base, "\n")
	addOthers := func(text string) {
		for line := range strings.Lines(text) {
			line = strings.TrimRight(line, "\r\n")
			if strings.TrimSpace(line) != "" && !slices.Contains(baseLines, line) {
				lines = append(lines, line)
			}
		}
	}
	at := 0
	for _, a := range parse(wanted) {
		addOthers(wanted[at:a.start])
		at = a.end
		if _, isHosts := m.host[a.key]; m.isChanged(a.key) && !isHosts && a == m.wanted[a.key] {
			lines = append(lines, a.lead+a.written)
		}
	}
	addOthers(wanted[at:])
	return lines
}

// LosesValue reports whether next lacks a value of the host's file that the sandbox was not shown.
func LosesValue(file string, shown, host, next []byte) bool {
	parse := parserFor(file)
	seen := lastOfEach(parse(string(shown)))
	kept := lastOfEach(parse(string(next)))
	for key, a := range lastOfEach(parse(string(host))) {
		if a.value != seen[key].value && a.value != kept[key].value {
			return true
		}
	}
	return false
}

func parserFor(file string) func(text string) []assignment {
	if path.Base(file) == npmrc {
		return parseNpmrc
	}
	return parseDotenv
}

func lastOfEach(all []assignment) map[string]assignment {
	byKey := map[string]assignment{}
	for _, a := range all {
		byKey[a.key] = a
	}
	return byKey
}
