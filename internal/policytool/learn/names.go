package learn

import (
	"regexp"
	"slices"
	"strings"
)

var (
	word = regexp.MustCompile(`[A-Za-z0-9]+`)
	hash = regexp.MustCompile(`[0-9a-f]{16,}`)
	// generated are the names that common tools make up, with the part that varies.
	// They are known by heart because a random run of letters can look like a word.
	generated = regexp.MustCompile(`^(?:sed|cc|st|zi|Gm|Cu)([A-Za-z0-9]{6})(?:\.|$)|^XX([A-Za-z0-9]{6})$|^\.?te?mp[._-]?(\w{6,})(?:\.|$)`)
)

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }

func isHashed(name string) bool { return hash.MatchString(name) }

// shape gives a glob for the names that n may have in another run, or "" if it will keep this one.
// One sample cannot prove which part is random, so this goes by how such names are made.
func (n *node) shape() string {
	var start, end int
	switch {
	case !n.fresh:
	case n.gone:
		start, end = n.varyingPart()
	case isHashed(n.name):
		all := hash.FindAllStringIndex(n.name, -1)
		start, end = all[0][0], all[len(all)-1][1]
	}
	if start == end {
		return ""
	}
	before, part, after := n.name[:start], n.name[start:end], n.name[end:]
	wildcard := "*"
	switch {
	case strings.Trim(part, digits) == "" && len(part) != 8: // eight hexadecimal digits may happen to lack a letter
		wildcard = "[0-9]*"
	case len(part) == 6 || before+after == "":
		wildcard = strings.Repeat("?", len(part))
	case strings.HasSuffix(before, "*"):
		wildcard = "?*" // \** is not a valid pattern
	}
	return escape(before) + wildcard + escape(after)
}

const digits = "0123456789"

// varyingPart spans the random words of a temporary name, and its process id or counter.
func (n *node) varyingPart() (start, end int) {
	if found := generated.FindStringSubmatchIndex(n.name); found != nil && n.exclusive {
		for span := range slices.Chunk(found[2:], 2) {
			if span[0] >= 0 {
				start, end = span[0], span[1]
			}
		}
	}
	kept := word.FindAllString(n.became, -1)
	for _, span := range word.FindAllStringIndex(n.name, -1) {
		text := n.name[span[0]:span[1]]
		if span[0] < end || slices.Contains(kept, text) {
			continue
		}
		if stem := n.fixedStem(text, span[0] > 1); stem < len(text) {
			if end == 0 {
				start = span[0] + stem
			}
			end = span[1]
		}
	}
	return start, end
}

// fixedStem is how much of one word will be the same next time.
func (n *node) fixedStem(text string, afterSeparator bool) int {
	letters := strings.TrimRight(text, digits)
	switch plain := !strings.ContainsAny(letters, digits) && (letters == "" || strings.ToLower(letters[1:]) == letters[1:]); {
	case n.exclusive && len(text) == 6 && (afterSeparator || text == n.name && !n.folder): // mkstemp's XXXXXX
		return 0
	case len(text) >= 8 && isHex(text):
		return 0
	case len(text) >= 6 && !plain && (n.exclusive || strings.ContainsAny(text, digits)) && text != strings.ToUpper(text):
		return 0
	case n.exclusive && len(text) == 6 && letters != strings.ToLower(text):
		return 0
	case plain && (letters == "" || len(letters) > 2):
		return len(letters)
	}
	return len(text)
}
