package strictyaml

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxShown keeps a runaway value from filling the message.
const maxShown = 60

// guess is a word that people try because it says what they mean. The nearest spelling would mislead them.
type guess struct {
	words []string
	// beside is a known word that shows where the advice fits.
	beside, advice string
}

var guesses = []guess{
	{[]string{"readonly", "read-only", "writable", "protect", "protected"}, "deny", "to keep a path from being changed, write deny: [change]"},
	{[]string{"all", "any", "everything", "*"}, "change", "write change for every change, or [read, search, change] for everything"},
}

// Choose finds word among known, in any letter case and with _ or -.
// Otherwise its error gives the nearest spelling.
func Choose(noun, word string, known []string) (string, error) {
	plain := normalize(word)
	if i := slices.IndexFunc(known, func(k string) bool { return normalize(k) == plain }); i >= 0 {
		return known[i], nil
	}
	word = word[:min(len(word), maxShown)]
	plain = plain[:min(len(plain), maxShown)]
	switch {
	case len(known) == 0:
		return "", fmt.Errorf("unknown %s %q; none is expected here", noun, word)
	case strings.ContainsAny(word, "“”‘’„"):
		return "", fmt.Errorf(`unknown %s %q; use a plain " in place of the typographic quotes`, noun, word)
	case strings.Contains(word, "\u00a0"):
		return "", fmt.Errorf("unknown %s %q; use a plain space in place of each no-break space", noun, word)
	case strings.Contains(word, ","):
		return "", fmt.Errorf("unknown %s %q; write a list in brackets, as in [a, b]", noun, word)
	}
	for _, g := range guesses {
		if slices.Contains(g.words, plain) && slices.Contains(known, g.beside) {
			return "", fmt.Errorf("unknown %s %q; %s (valid: %s)", noun, word, g.advice, strings.Join(known, ", "))
		}
	}
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(plain, normalize(a)) - distance(plain, normalize(b)) })
	// Suggest nothing if more than two thirds of the word differs, because such a guess would mislead.
	if 3*distance(plain, normalize(nearest)) > 2*max(len(plain), len(nearest)) {
		return "", fmt.Errorf("unknown %s %q (valid: %s)", noun, word, strings.Join(known, ", "))
	}
	return "", fmt.Errorf("unknown %s %q; did you mean %q? (valid: %s)", noun, word, nearest, strings.Join(known, ", "))
}

// normalize removes the differences that do not count in a key or word: letter case, and _ for -.
func normalize(word string) string { return strings.ReplaceAll(strings.ToLower(word), "_", "-") }

// distance is the Levenshtein distance in bytes, because its callers compare it with lengths in bytes.
// Counted in runes, a word in another script would seem close enough to an ASCII key to get a suggestion.
func distance(a, b string) int {
	return levenshtein.ComputeDistance(runePerByte(a), runePerByte(b))
}

// runePerByte turns each byte of text into the rune of the same value.
func runePerByte(text string) string {
	runes := make([]rune, len(text))
	for i := range len(text) {
		runes[i] = rune(text[i])
	}
	return string(runes)
}
