package index

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
)

func FuzzIndex(f *testing.F) {
	for _, seed := range [][2]string{
		{"sandbox/src/** **/.env *.pem docs/", "src/a/.env"},
		{"{a,b/{c,d}}/*.go a/**/b/**/c", "b/c/x.go"},
		{`\[id\]/? [!a-z]*[0-9] [{,]`, "[id]/é"},
		{"a* b* c* d* *e *f *g* *h* *ab* ab*ba x?y *aa*", "abaaba"},
		{". ** ./*/", "."},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, texts, file string) {
		var patterns []Pattern
		for text := range strings.SplitSeq(texts, " ") {
			// The naive matcher is exponential in the number of **.
			if parsed, err := Parse(text); err == nil && strings.Count(text, "**") <= 4 {
				patterns = append(patterns, parsed...)
			}
		}
		if !fs.ValidPath(file) || strings.Count(file, "/") > 12 {
			return
		}
		x := New(patterns)
		if got, want := sortedMatch(x, file), naive(patterns, file); !slices.Equal(got, want) {
			t.Fatalf("%q: got %v, want %v of %q", file, got, want, patterns)
		}
		for id, example := range x.Beneath(file) {
			if !fs.ValidPath(example) || example == file || file != "." && !strings.HasPrefix(example, file+"/") {
				t.Fatalf("the example %q of %q is not beneath %q", example, patterns[id], file)
			}
		}
	})
}
