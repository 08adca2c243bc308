package index

import (
	"fmt"
	"strings"
)

const (
	// maxAlternatives and maxExpansion bound what one pattern's braces may expand to.
	maxAlternatives = 1024
	maxExpansion    = 256 << 10
	// maxBraces bounds the work: each group costs a copy of every alternative.
	maxBraces = 32
)

// expandBraces turns a{b,c} into ab and ac.
func expandBraces(text string) ([]string, error) {
	if strings.Count(text, "{") > maxBraces {
		return nil, fmt.Errorf("it has more than %d groups of braces; write a list of patterns", maxBraces)
	}
	var done []string
	size := 0
	for todo := []string{text}; len(todo) > 0; {
		text = todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		cuts := firstBraces(text)
		if cuts == nil {
			size += len(text)
			if size > maxExpansion {
				return nil, fmt.Errorf("its braces expand to more than %d KiB; use a wildcard", maxExpansion>>10)
			}
			done = append(done, text)
			continue
		}
		if len(done)+len(todo)+len(cuts)-1 > maxAlternatives {
			return nil, fmt.Errorf("its braces expand to more than %d patterns; use a wildcard", maxAlternatives)
		}
		before := text[:cuts[0]]
		after := text[cuts[len(cuts)-1]+1:]
		for i := len(cuts) - 1; i > 0; i-- {
			choice := text[cuts[i-1]+1 : cuts[i]]
			if i > 1 && strings.HasPrefix(choice, " ") {
				return nil, fmt.Errorf("the space before %q would be part of the name; remove it, or write [ ]", choice[1:])
			}
			todo = append(todo, before+choice+after)
		}
	}
	return done, nil
}

// firstBraces gives the offsets of the first group's {, its own commas and its }.
func firstBraces(text string) []int {
	var cuts []int
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '[':
			i = max(i, classEnd(text, i))
		case c == '{':
			depth++
			if depth == 1 {
				cuts = append(cuts, i)
			}
		case c == ',' && depth == 1:
			cuts = append(cuts, i)
		case c == '}' && depth > 0:
			depth--
			if depth == 0 {
				return append(cuts, i)
			}
		}
	}
	return nil
}
