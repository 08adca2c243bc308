package index

import (
	"slices"
	"testing"
)

// Every pattern of up to three of these names is held against every short path.
func TestCoversAndOverlapAgreeWithMatching(t *testing.T) {
	spell := func(names []string, depth int) []string {
		all := slices.Clone(names)
		for last := names; depth > 1; depth-- {
			var next []string
			for _, dir := range last {
				for _, name := range names {
					next = append(next, dir+"/"+name)
				}
			}
			all, last = append(all, next...), next
		}
		return all
	}
	var patterns []Pattern
	for _, text := range spell([]string{"a", "ab", "*", "a*", "*b", "**"}, 3) {
		parsed, err := Parse("sandbox/" + text)
		if err != nil {
			t.Fatal(err)
		}
		patterns = append(patterns, parsed...)
	}
	x := New(patterns)
	paths := spell([]string{"a", "b", "ab", "c"}, 4)
	matches := make([][]bool, len(patterns))
	for id := range matches {
		matches[id] = make([]bool, len(paths))
	}
	for k, path := range paths {
		for _, id := range x.Match(path, nil) {
			matches[id][k] = true
		}
	}
	for i, p := range patterns {
		if !p.Covers(p) {
			t.Errorf("%s does not cover itself", p)
		}
		for j, q := range patterns {
			covers := p.Covers(q)
			example, overlaps := p.Overlap(&q)
			if ids := x.Match(example, nil); overlaps && (!slices.Contains(ids, int32(i)) || !slices.Contains(ids, int32(j))) {
				t.Fatalf("%s and %s do not both match %s", p, q, example)
			}
			for k, path := range paths {
				if matches[j][k] && (covers && !matches[i][k] || !overlaps && matches[i][k]) {
					t.Fatalf("%s and %s: covers %v, overlaps %v, which %s disproves", p, q, covers, overlaps, path)
				}
			}
		}
	}
}
