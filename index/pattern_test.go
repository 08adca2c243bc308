package index

import (
	"slices"
	"strings"
	"testing"
)

func parseAll(t testing.TB, texts ...string) []Pattern {
	t.Helper()
	var all []Pattern
	for _, text := range texts {
		patterns, err := Parse(text)
		if err != nil {
			t.Fatalf("Parse(%.60q): %v", text, err)
		}
		all = append(all, patterns...)
	}
	return all
}

func TestPatternsMatchWhatPeopleMean(t *testing.T) {
	for _, c := range []struct{ pattern, matches, misses string }{
		{"sandbox/src/**", "src src/a src/a/.b", ". srcs a/src sandbox/src"},
		{"src/**", "src src/a/b", "a/src"},
		{"./src//**", "src src/a/b", "a/src"},
		{"**/.env", ".env a/b/.env .env/x", ".envrc a.env"},
		{"secrets", "secrets secrets/a/b", "a/secrets secrets2"},
		{"docs/", "docs docs/a", "a/docs"},
		{"*.pem", "a.pem .pem a/b/c.pem", "a.pem/x a.pems"},
		{"./*.pem", "a.pem", "a/b.pem"},
		{"src/*", "src/a src/.hidden", "src src/a/b"},
		{"src/*/", "src/a src/a/b", "src"},
		{"a/**/b/**/c", "a/b/c a/x/b/y/z/c", "a/c a/b"},
		{"a/ab*ba", "a/abba a/ab-ba", "a/aba"},
		{"a/?", "a/x a/é a/\xff", "a/xy a"},
		{"a/[!0-9]", "a/x", "a/5"},
		{"{a,b/{c,d}}/*", "a/x b/c/x b/d/x", "b/x"},
		{"{*.key,certs}", "a/b.key certs/x", "a/certs"},
		{`a/\[id\]`, "a/[id]", "a/i"},
		{"a/[{,]", "a/{ a/,", "a/x"},
		{"a/x[,]*", "a/x,y", "a/xy"},
		{"**", ". a a/b", ""},
		{"sandbox", ". a/b", ""},
		{".", ". a/b", ""},
		{"sandbox/sandbox", "sandbox/a", "a"},
	} {
		x := New(parseAll(t, c.pattern))
		for want, paths := range map[bool]string{true: c.matches, false: c.misses} {
			for path := range strings.FieldsSeq(paths) {
				if got := len(x.Match(path, nil)) > 0; got != want {
					t.Errorf("%s on %q: got %v", c.pattern, path, got)
				}
			}
		}
	}
}

func TestSpecificityCountsLiteralCharacters(t *testing.T) {
	for text, want := range map[string][]int{
		"sandbox/inbox/**": {14}, "inbox/**": {14}, "inbox/": {14}, "sandbox/**/.env": {13}, "*.pem": {13},
		"**": {8}, "a/?[xy]*": {10}, "é/**": {10}, `\[/**`: {10}, "{a,bcd}/**": {10, 12},
	} {
		var got []int
		for _, p := range parseAll(t, text) {
			got = append(got, p.Specificity())
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}

func TestAPatternThatWouldMissItsTargetIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"": "empty", "{a,}": "empty", "/etc": "absolute", "~/.ssh": "absolute", "$HOME/.ssh": "absolute",
		"${HOME}/.ssh": "absolute", "a/../b": "..", "{a,..}/b": "..", "a ": "space", "{a, b}": "space",
		"a/[b": "valid glob", "a/{b": "valid glob", "[a/b]": "not closed", `src\keys`: "separate folders",
		`src\**`: "separate folders", "!a": "except", "“a”": "typographic", "Sandbox/a": "ambiguous",
		"a\xff": "UTF-8", "a\x00": "UTF-8", "a\nb": "line break", "\u200ba": "invisible",
		"src/**.pem": "stand alone", "secrets**": "stand alone", "a/** b/**": "stand alone",
		"a/**,b/**": "stand alone", "*.pem, *.key": "several patterns", "*.pem,*.key": "several patterns",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q): got %v, want an error with %q", text, err, want)
		}
	}
}

func TestALiteralTreatsWildcardsAsText(t *testing.T) {
	x := New([]Pattern{Literal("a/*"), Literal(".")})
	for path, want := range map[string][]int32{"a/*": {0}, ".": {1}, "a/b": nil, "a/*/c": nil} {
		if got := x.Match(path, nil); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	}
}
