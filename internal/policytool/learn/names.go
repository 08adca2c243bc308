package learn

import (
	"regexp"
	"slices"
	"strings"
)

var (
	word = regexp.MustCompile(`[A-Za-z0-9]+`)
	hash = regexp.MustCompile(`[0-9a-f]{16,}`)
	// generated matches the temporary names of common tools, and captures the random part. The tools are listed because a
	// random run of letters can look like a word.
	generated = regexp.MustCompile(`^(?:sed|cc|st|zi|Gm|Cu)([A-Za-z0-9]{6})(?:\.|$)|^XX([A-Za-z0-9]{6})$|^\.?te?mp[._-]?(\w{6,})(?:\.|$)`)
)

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }

func isHashed(name string) bool { return hash.MatchString(name) }

// nameGlob returns a glob for the names that n may have in another run, or "" if its name is stable. One sample cannot
// prove which part is random, so this is a heuristic based on how tools make such names.
func (n *node) nameGlob() string {
	var start, end int
	switch {
	case !n.fresh: // it existed before the run
	case n.gone:
		start, end = n.varyingPart()
	case isHashed(n.name):
		all := hash.FindAllStringIndex(n.name, -1)
		start = all[0][0]
		end = all[len(all)-1][1]
	}
	if start == end {
		return ""
	}
	before := n.name[:start]
	part := n.name[start:end]
	after := n.name[end:]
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

// varyingPart returns the span of a temporary name that holds its random words, process id or counter.
func (n *node) varyingPart() (start, end int) {
	if found := generated.FindStringSubmatchIndex(n.name); found != nil && n.exclusive {
		for span := range slices.Chunk(found[2:], 2) {
			if span[0] >= 0 {
				start = span[0]
				end = span[1]
			}
		}
	}
	kept := word.FindAllString(n.renamedTo, -1)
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

// fixedStem returns the length of the prefix of one word of n's name that will be the same in another run.
func (n *node) fixedStem(text string, afterSeparator bool) int {
	letters := strings.TrimRight(text, digits)
	// A plain word is letters, of which only the first may be a capital, and then digits.
	plain := !strings.ContainsAny(letters, digits) && (letters == "" || strings.ToLower(letters[1:]) == letters[1:])
	isWholeFileName := text == n.name && !n.folder
	mayBeRandom := n.exclusive || strings.ContainsAny(text, digits)
	hasLowerCase := text != strings.ToUpper(text)
	switch {
	case n.exclusive && len(text) == 6 && (afterSeparator || isWholeFileName): // mkstemp's XXXXXX
		return 0
	case len(text) >= 8 && isHex(text):
		return 0
	case len(text) >= 6 && !plain && mayBeRandom && hasLowerCase:
		return 0
	case n.exclusive && len(text) == 6 && letters != strings.ToLower(text):
		return 0
	case plain && (letters == "" || len(letters) > 2):
		return len(letters)
	}
	return len(text)
}
