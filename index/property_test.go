package index

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"pgregory.net/rapid"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// naiveMatch gives doublestar one name at a time, and tries every length for a **.
func naiveMatch(globs, names []string) bool {
	switch {
	case len(globs) == 0:
		return len(names) == 0
	case globs[0] == "**":
		return naiveMatch(globs[1:], names) || len(names) > 0 && naiveMatch(globs, names[1:])
	}
	return len(names) > 0 && doublestar.MatchUnvalidated(globs[0], names[0]) && naiveMatch(globs[1:], names[1:])
}

// naive lists the patterns that match, going by their text alone.
func naive(patterns []Pattern, file string) []int32 {
	var ids []int32
	for id, p := range patterns {
		globs := strings.Split(p.String(), "/")
		if last := len(globs) - 1; globs[last] == "" {
			globs[last] = "**"
		} else if !hasWildcard(globs[last]) {
			globs = append(globs, "**")
		}
		if naiveMatch(globs, strings.Split(path.Join(rootName, file), "/")) {
			ids = append(ids, int32(id))
		}
	}
	return ids
}

func sortedMatch(x *Index, file string) []int32 {
	ids := x.Match(file, nil)
	slices.Sort(ids)
	return ids
}

func joined(parts *rapid.Generator[string], most int, separator string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(parts, 1, most), func(s []string) string { return strings.Join(s, separator) })
}

// The alphabet is small, so that patterns and paths often meet.
func somePath() *rapid.Generator[string] {
	return joined(joined(rapid.SampledFrom([]string{"a", "b", "ab", "é"}), 3, ""), 4, "/")
}

func someGlob() *rapid.Generator[string] {
	tokens := rapid.SampledFrom([]string{"*", "a", "b", "ab", "é", "?", "[ab]", "[!a]", "{a,b}"})
	return joined(tokens, 4, "").Filter(func(s string) bool { return !strings.Contains(s, "**") })
}

func somePatterns(t *rapid.T, most int) []Pattern {
	names := rapid.OneOf(someGlob(), rapid.SampledFrom([]string{"**", "a", "b", "*"}))
	return drawPatterns(t, rapid.SliceOfN(joined(names, 3, "/"), 1, most))
}

func drawPatterns(t *rapid.T, texts *rapid.Generator[[]string]) []Pattern {
	var all []Pattern
	for _, text := range texts.Draw(t, "patterns") {
		patterns, err := Parse(text)
		if err != nil {
			t.Fatalf("Parse(%q): %v", text, err)
		}
		all = append(all, patterns...)
	}
	return all
}

func agreeOnSomePaths(t *rapid.T, patterns []Pattern) {
	x := New(patterns)
	for _, file := range append(rapid.SliceOfN(somePath(), 20, 20).Draw(t, "paths"), ".") {
		if got, want := sortedMatch(x, file), naive(patterns, file); !slices.Equal(got, want) {
			t.Fatalf("%s: got %v, want %v of %v", file, got, want, patterns)
		}
	}
}

func TestMatchAgreesWithDoublestar(t *testing.T) {
	testbed.CheckProperty(t, func(t *rapid.T) { agreeOnSomePaths(t, somePatterns(t, 30)) })
}

func TestMatchAgreesWithManyWildcardsOnOneNode(t *testing.T) {
	testbed.CheckProperty(t, func(t *rapid.T) {
		text := rapid.Map(someGlob(), func(glob string) string { return "**/" + glob + "/**" })
		agreeOnSomePaths(t, drawPatterns(t, rapid.SliceOfN(text, 100, 150)))
	})
}

func TestBeneathGivesTrueExamplesAndMissesNoPattern(t *testing.T) {
	testbed.CheckProperty(t, func(t *rapid.T) {
		patterns, dir := somePatterns(t, 20), somePath().Draw(t, "dir")
		found := map[int32]bool{}
		for id, example := range New(patterns).Beneath(dir) {
			found[id] = true
			if !strings.HasPrefix(example, dir+"/") || naive(patterns[id:id+1], example) == nil {
				t.Fatalf("%s is no example of %s beneath %s", example, patterns[id], dir)
			}
		}
		for _, rest := range rapid.SliceOfN(somePath(), 20, 20).Draw(t, "rests") {
			for _, id := range naive(patterns, dir+"/"+rest) {
				if !found[id] {
					t.Fatalf("%s matches %s beneath %s, and was left out", patterns[id], rest, dir)
				}
			}
		}
	})
}

func TestSameBeneathIsSound(t *testing.T) {
	testbed.CheckProperty(t, func(t *rapid.T) {
		patterns := somePatterns(t, 4)
		x := New(patterns)
		paths := rapid.SliceOfN(somePath(), 10, 10).Draw(t, "paths")
		for i, a := range paths[1:] {
			if b := paths[i]; x.SameBeneath(a, b) {
				for _, rest := range paths {
					if !slices.Equal(naive(patterns, a+"/"+rest), naive(patterns, b+"/"+rest)) {
						t.Fatalf("%s differs beneath %s and %s", rest, a, b)
					}
				}
			}
		}
	})
}
