package reference

import (
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// pattern is one alternative of what was typed, with its prefix.
type pattern struct {
	glob string
	// covering is set if the last name has no wildcard, so what is beneath it matches too.
	covering bool
}

var (
	braces    = regexp.MustCompile(`\{([^{}]*)\}`)
	wildcards = regexp.MustCompile(`[*?]|\[[^\]]*\]`)
)

func patterns(typed ...string) (all []pattern) {
	for _, text := range typed {
		if at := braces.FindStringSubmatchIndex(text); at != nil {
			for choice := range strings.SplitSeq(text[at[2]:at[3]], ",") {
				all = append(all, patterns(text[:at[0]]+choice+text[at[1]:])...)
			}
			continue
		}
		if !strings.Contains(text, "/") && !literal(text) && text != "**" {
			text = "**/" + text
		}
		text = "sandbox/" + strings.TrimPrefix(strings.TrimPrefix(text, "./"), "sandbox/")
		all = append(all, pattern{text, literal(text[strings.LastIndex(text, "/")+1:])})
	}
	return all
}

func literal(text string) bool { return !wildcards.MatchString(text) }

func prefixed(path string) string {
	if path == "." {
		return "sandbox"
	}
	return "sandbox/" + path
}

func (p pattern) specificity() int { return len(wildcards.ReplaceAllString(p.glob, "")) }

func (p pattern) matches(path string) bool {
	return match(p.glob, prefixed(path)) || p.covering && match(p.glob+"/**", prefixed(path))
}

func match(glob, name string) bool {
	folder, recursive := strings.CutSuffix(glob, "/**")
	return doublestar.MatchUnvalidated(glob, name) || recursive && match(folder, name)
}

// remainders are the tails of the pattern that are left to match beneath dir.
func (p pattern) remainders(dir string) (tails []string) {
	names := strings.Split(p.glob, "/")
	if p.covering {
		names = append(names, "**")
	}
	for i := 1; i < len(names); i++ {
		head := names[:i]
		if names[i] == "**" {
			head = names[:i+1]
		}
		if match(strings.Join(head, "/"), prefixed(dir)) {
			tails = append(tails, strings.Join(names[i:], "/"))
		}
	}
	return tails
}

func anyMatches(all []pattern, path string) bool {
	return slices.ContainsFunc(all, func(p pattern) bool { return p.matches(path) })
}

func anyReaches(all []pattern, dir string) bool {
	return slices.ContainsFunc(all, func(p pattern) bool { return len(p.remainders(dir)) > 0 })
}
