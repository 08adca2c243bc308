package strictyaml

import (
	"fmt"
	"slices"
	"strings"
)

// maxShown keeps a runaway value from filling the message.
const maxShown = 60

// Choose finds word among known, in any letter case and with _ or -.
// Otherwise its error gives the nearest spelling.
func Choose(noun, word string, known []string) (string, error) {
	plain := fold(word)
	if i := slices.IndexFunc(known, func(k string) bool { return fold(k) == plain }); i >= 0 {
		return known[i], nil
	}
	word, plain = word[:min(len(word), maxShown)], plain[:min(len(plain), maxShown)]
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
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(plain, fold(a)) - distance(plain, fold(b)) })
	if 3*distance(plain, fold(nearest)) > 2*max(len(plain), len(nearest)) { // a far guess would mislead
		return "", fmt.Errorf("unknown %s %q (valid: %s)", noun, word, strings.Join(known, ", "))
	}
	return "", fmt.Errorf("unknown %s %q; did you mean %q? (valid: %s)", noun, word, nearest, strings.Join(known, ", "))
}

func fold(word string) string { return strings.ReplaceAll(strings.ToLower(word), "_", "-") }

// distance is the Levenshtein distance.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
