// Package index compiles path patterns, and answers which of them match a path
// and which can match beneath it, in time that does not grow with their number.
//
// Paths are clean, slash-separated and relative to the root, which is ".".
package index

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	rootName = "sandbox"
	// maxLength is PATH_MAX: a longer pattern names nothing that can be opened.
	maxLength = 4096
)

// Pattern is one glob, without braces.
type Pattern struct {
	text        string
	written     string // as its author typed it, with any braces
	segments    []segment
	specificity int
	exact       string // the path that a pattern without wildcards names
}

// Parse reads a pattern as a person types it. Braces make it several.
func Parse(text string) ([]Pattern, error) {
	if err := checkSpelling(text); err != nil {
		return nil, err
	}
	alternatives, err := expandBraces(text)
	if err != nil {
		return nil, err
	}
	patterns := make([]Pattern, len(alternatives))
	for i, alternative := range alternatives {
		patterns[i], err = parseOne(alternative)
		if err != nil {
			return nil, err
		}
		patterns[i].written = text
	}
	return patterns, nil
}

func checkSpelling(text string) error {
	first, _ := utf8.DecodeRuneInString(text)
	switch {
	case len(text) > maxLength:
		return fmt.Errorf("it is longer than %d bytes", maxLength)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return errors.New("it is not UTF-8 text; match other bytes with ?")
	case strings.ContainsAny(text, "\r\n"):
		return errors.New("it has a line break; write a list of patterns, or ? if the name has one")
	case strings.ContainsAny(text, "\u200b\ufeff"):
		return errors.New("it holds an invisible character; type it again, or write ? if the name has one")
	case strings.ContainsRune("“”‘’„«»", first):
		return errors.New(`it starts with a typographic quote; use a plain "`)
	case first == '!':
		return errors.New(`a leading ! does not negate; use except, or write \! for a name that starts with one`)
	case !doublestar.ValidatePattern(text):
		return errors.New(`it is not a valid glob; close each [ and {, or escape it with \`)
	}
	return nil
}

func parseOne(text string) (Pattern, error) {
	names, err := splitNames(text)
	if err != nil {
		return Pattern{}, err
	}
	p := Pattern{text: strings.Join(append([]string{rootName}, names...), "/"), specificity: len(rootName)}
	literals := make([]string, 0, len(names))
	for _, name := range names {
		seg, err := parseSegment(name)
		if err != nil {
			return Pattern{}, err
		}
		p.specificity += 1 + seg.weight
		p.segments = appendSegment(p.segments, seg)
		if seg.kind == literal {
			literals = append(literals, seg.text)
		}
	}
	if len(literals) == len(names) {
		p.exact = strings.Join(literals, "/")
	}
	if strings.HasSuffix(text, "/") {
		p.text += "/"
		p.specificity++
		return p.WithBeneath(), nil
	}
	if len(names) == 0 || p.segments[len(p.segments)-1].kind == literal {
		return p.WithBeneath(), nil
	}
	return p, nil
}

// splitNames returns the pattern's components below the root. It expands the shorthand *.pem to **/*.pem.
func splitNames(text string) ([]string, error) {
	names := strings.Split(text, "/")
	switch first := names[0]; {
	case text == "":
		return nil, errors.New("it is empty; write ** for everything")
	case strings.TrimSpace(text) != text:
		return nil, errors.New("it starts or ends with a space; remove it, or write [ ] if the name has one")
	case strings.Contains(text, ",*") || strings.Contains(text, ", *"):
		return nil, errors.New("it looks like several patterns; write a list in brackets, or [,] if the name has a comma")
	case first == "" && strings.Trim(text, "/") != "":
		return nil, fmt.Errorf("it is absolute; write it relative to the root, as %.100q if that is a path in the root", strings.TrimLeft(text, "/"))
	case first == "" || first == "~" || first == "$HOME" || first == "$PWD":
		return nil, errors.New("it is absolute; write it relative to the root, as in src/**")
	case slices.Contains(names, ".."):
		return nil, errors.New("it contains ..; write it relative to the root, as in src/**")
	case first == rootName:
		names = names[1:]
	case strings.EqualFold(first, rootName):
		return nil, fmt.Errorf("%q is ambiguous; write sandbox/ for the root, or sandbox/%s/ for a folder of that name", first, first)
	case len(names) == 1 && first != "**" && hasWildcard(first):
		names = []string{"**", first}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" || name == "." }), nil
}

// appendSegment folds **/** into **, which matches the same.
func appendSegment(segments []segment, seg segment) []segment {
	if n := len(segments); n > 0 && seg.kind == doubleStar && segments[n-1].kind == doubleStar {
		return segments
	}
	return append(segments, seg)
}

// Literal is the pattern for exactly one path, whatever characters it holds.
func Literal(path string) Pattern {
	if path == "." {
		return Pattern{text: rootName, specificity: len(rootName)}
	}
	p := Pattern{text: rootName + "/" + path, exact: path}
	p.specificity = utf8.RuneCountInString(p.text)
	for name := range strings.SplitSeq(path, "/") {
		p.segments = append(p.segments, segment{kind: literal, text: name})
	}
	return p
}

// WithBeneath also covers everything beneath what p matches.
func (p Pattern) WithBeneath() Pattern {
	p.segments = appendSegment(slices.Clip(p.segments), segment{kind: doubleStar})
	return p
}

// WithoutBeneath covers only what the pattern spells out, where its last name would also cover everything beneath.
func (p Pattern) WithoutBeneath() Pattern {
	if n := len(p.segments); n > 1 && p.segments[n-1].kind == doubleStar {
		p.segments = p.segments[:n-1]
	}
	return p
}

// Under gives the pattern for a folder in place of the root. It keeps its specificity, and so its rank among those that move with it.
func (p Pattern) Under(dir string) Pattern {
	if dir == "." {
		return p
	}
	base := Literal(dir)
	if p.exact != "" || p.text == rootName {
		p.exact = path.Join(dir, p.exact)
	}
	p.text = rootName + "/" + Escape(dir) + strings.TrimPrefix(p.text, rootName)
	p.segments = append(base.segments, p.segments...)
	return p
}

// StartsAnywhere reports whether the pattern starts with **/, or is short for one that does.
func (p Pattern) StartsAnywhere() bool { return strings.HasPrefix(p.FromRoot(), "**/") }

// Escape makes a path into a pattern that matches only it.
func Escape(path string) string {
	return strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`, `,`, `\,`).Replace(path)
}

// Written is the pattern as its author typed it.
func (p Pattern) Written() string { return cmp.Or(p.written, p.FromRoot()) }

// FromRoot is the pattern without its sandbox/ prefix.
func (p Pattern) FromRoot() string { return strings.TrimPrefix(p.text, rootName+"/") }

// String is the pattern with its sandbox/ prefix.
func (p Pattern) String() string { return p.text }

// Specificity is the number of literal characters in the prefixed pattern.
func (p Pattern) Specificity() int { return p.specificity }

// Depth is the number of names in the pattern.
func (p Pattern) Depth() int { return len(p.segments) }

// Names reports whether p has no wildcard and spells out this very path.
func (p Pattern) Names(path string) bool { return p.exact == path }

// Example is a path that p matches.
func (p Pattern) Example() string { return exampleBeneath(".", p.segments) }
