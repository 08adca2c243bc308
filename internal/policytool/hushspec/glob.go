package hushspec

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// anyDepth is the name in a glob that matches any number of names.
	anyDepth = "**"
	// maxInnerStars bounds the ** within names in one pattern, since each doubles the number of globs.
	maxInnerStars = 2
)

var starRun = regexp.MustCompile(`\*{2,}`)

// glob is a HushSpec path pattern, split at its slashes. The first name of an absolute one is "".
// Its only wildcards are * and ? within a name, and anyDepth as a whole name.
type glob []string

// parseGlobs returns globs that together match what pattern matches in HushSpec.
func parseGlobs(pattern string) ([]glob, error) {
	if err := checkMatchable(pattern); err != nil {
		return nil, err
	}
	globs := []glob{nil}
	innerStars := 0
	for name := range strings.SplitSeq(pattern, "/") {
		if name != anyDepth {
			innerStars += len(starRun.FindAllString(name, -1))
		}
		if innerStars > maxInnerStars {
			return nil, fmt.Errorf("it has ** within a name more than %d times", maxInnerStars)
		}
		globs = appendEach(globs, expandName(name))
	}
	for i, g := range globs {
		globs[i] = slices.CompactFunc(g, func(a, b string) bool { return a == anyDepth && b == anyDepth })
	}
	return globs, nil
}

// checkMatchable refuses a pattern that does not do in HushSpec what it seems to. HushSpec cleans a path before
// matching it, but not the pattern, so ./src and src/ match nothing.
func checkMatchable(pattern string) error {
	names := strings.Split(strings.TrimPrefix(pattern, "/"), "/")
	switch {
	case strings.HasPrefix(pattern, "~/"):
		return errors.New("HushSpec does not expand ~; write the absolute path")
	case slices.Contains(names, ".."):
		return errors.New("with .. it matches nothing inside the root")
	case slices.Contains(names, "") || slices.Contains(names, ".") || strings.Contains(pattern, `\`):
		return errors.New(`it matches no file in HushSpec; write it without ./, //, \ or a / at its end`)
	}
	return nil
}

// expandName rewrites each ** within a name, which crosses slashes in HushSpec: a**b is either a*b or a*/**/*b.
func expandName(name string) []glob {
	run := starRun.FindStringIndex(name)
	if name == anyDepth || run == nil {
		return []glob{{name}}
	}
	before := name[:run[0]]
	after := name[run[1]:]
	rest := expandName("*" + after)
	if before == "" {
		return appendEach([]glob{{anyDepth}}, rest)
	}
	sameName := expandName(before + "*" + after)
	deeper := appendEach([]glob{{before + "*", anyDepth}}, rest)
	return append(sameName, deeper...)
}

// appendEach returns each of heads followed by each of tails. It may reuse the storage of heads.
func appendEach(heads, tails []glob) (all []glob) {
	for _, head := range heads {
		if len(tails) > 1 {
			head = slices.Clip(head) // so that each tail is appended to a copy
		}
		for _, tail := range tails {
			all = append(all, append(head, tail...))
		}
	}
	return all
}

// beneath returns the globs, relative to the absolute directory dir, that match what g matches inside dir.
func (g glob) beneath(dir string) []glob {
	rests := []glob{g}
	for name := range strings.SplitSeq(strings.TrimSuffix(dir, "/"), "/") {
		var next []glob
		for _, rest := range rests {
			next = append(next, rest.after(name)...)
		}
		// Each is a tail of g, so those of equal length are equal.
		slices.SortFunc(next, func(a, b glob) int { return len(b) - len(a) })
		rests = slices.CompactFunc(next, func(a, b glob) bool { return len(a) == len(b) })
	}
	return rests
}

// after returns the tails of g that remain to be matched inside a directory with the given name.
func (g glob) after(name string) []glob {
	if g[0] == anyDepth {
		if len(g) == 1 {
			return []glob{g}
		}
		return append(g[1:].after(name), g)
	}
	// With [ escaped, path.Match has the same wildcards as HushSpec, and cannot fail.
	matches, _ := path.Match(strings.ReplaceAll(g[0], "[", `\[`), name)
	if !matches || len(g) == 1 {
		return nil
	}
	return []glob{g[1:]}
}

// broadPattern writes a relative glob as a sandboxfs pattern that may match more: a last name without
// wildcards also covers what is beneath it, and dir/** also covers dir.
func (g glob) broadPattern() string {
	return g.prefix() + escape(strings.Join(g, "/"))
}

// exactPattern writes a relative glob as a sandboxfs pattern that matches no more than the glob does.
func (g glob) exactPattern() string {
	last := g[len(g)-1]
	if last == anyDepth {
		return g.broadPattern() + "/*"
	}
	if strings.ContainsAny(last, "*?") {
		return g.broadPattern()
	}
	// A last character in brackets makes the name a wildcard, which does not cover what is beneath it.
	text := strings.Join(g, "/")
	char, size := utf8.DecodeLastRuneInString(text)
	class := string(char)
	if strings.ContainsRune("[]{}^!-", char) {
		class = `\` + class
	}
	return g.prefix() + escape(text[:len(text)-size]) + "[" + class + "]"
}

// prefix anchors a pattern at the root. Without ./, sandboxfs reads *.pem as **/*.pem, and sandbox/ as the root itself.
func (g glob) prefix() string {
	if g[0] == anyDepth {
		return ""
	}
	return "./"
}

// escape quotes the characters that are literal in HushSpec, and special or refused in a sandboxfs pattern.
func escape(text string) string { return escaper.Replace(text) }

var escaper = strings.NewReplacer("[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`, ",", "[,]")
