package miswritten

import (
	"path"
	"slices"
	"strings"
	"unicode"
)

const (
	// minTypoLength keeps short names out, since dist and list, or bin and bun, are different words.
	minTypoLength = 5
	// maxTypos bounds the patterns that are offered for one text.
	maxTypos = 16
)

// otherExtension has the extensions that are spelt in two ways.
var otherExtension = map[string]string{
	".yml": ".yaml", ".yaml": ".yml", ".htm": ".html", ".html": ".htm", ".jpg": ".jpeg", ".jpeg": ".jpg",
}

// Typos gives the patterns that differ from text in the spelling of its extension, or in one name that is a slip of the
// finger away from one of names.
func Typos(text string, names []string) (meant []string) {
	extension := path.Ext(text)
	if other := otherExtension[extension]; other != "" {
		meant = append(meant, strings.TrimSuffix(text, extension)+other)
	}
	parts := strings.Split(text, "/")
	for i, part := range parts {
		if len(part) < minTypoLength || isSpecial(part) {
			continue
		}
		for _, name := range names {
			if len(meant) < maxTypos && isTypo(part, name) && !isSpecial(name) {
				mended := slices.Clone(parts)
				mended[i] = name
				meant = append(meant, strings.Join(mended, "/"))
			}
		}
	}
	return meant
}

func isSpecial(name string) bool { return strings.ContainsAny(name, `*?[]{}\`) }

// isTypo reports whether one character was left out, added or replaced, or two were swapped.
// A digit does not count, since data1 is no slip for data2. Nor does a short extension, since main.js is none for main.ts.
func isTypo(written, name string) bool {
	const shortExtension = len(".tsx")
	if extension := path.Ext(name); extension != name && extension != path.Ext(written) && len(extension) <= shortExtension {
		return false
	}
	a := []rune(written)
	b := []rune(name)
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a = a[1:]
		b = b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a = a[:len(a)-1]
		b = b[:len(b)-1]
	}
	if len(a)+len(b) == 0 || slices.ContainsFunc(slices.Concat(a, b), unicode.IsDigit) {
		return false
	}
	isSwap := len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
	return isSwap || len(a) <= 1 && len(b) <= 1
}
