package index

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestThroughFindsOnlyFoldersThatAreSpelledOut(t *testing.T) {
	x := New(parseAll(t, ".vscode/tasks.json", "*/hooks/*.sh"))
	for path, want := range map[string][]int32{".vscode": {0}, "a": nil, "a/hooks": {1}, "a/hooks/x.sh": nil, ".": nil} {
		if got := x.Through(path, nil); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	}
}

func TestSameBeneathProvesTheEverydayCases(t *testing.T) {
	x := New(parseAll(t, "**/.env", "inbox/**", "src/*/gen/*"))
	for pair, want := range map[[2]string]bool{
		{"a", "b/c"}: true, {"inbox", "inbox/a"}: true, {"src/a", "src/b"}: true,
		{"inbox", "a"}: false, {"src/a", "a"}: false, {"a", ".env"}: false,
	} {
		if got := x.SameBeneath(pair[0], pair[1]); got != want {
			t.Errorf("%v: got %v", pair, got)
		}
	}
}

func TestAFamilyOfGlobsDoesNotShareOneBucket(t *testing.T) {
	for _, family := range []string{
		"*.ext%d", "m%d_*.generated.go", "quarterly_customer_report_%d_*", "*.%d.quarterly_customer_report", "*quarterly_customer_report_%d*",
	} {
		var texts []string
		for i := range 2000 {
			texts = append(texts, fmt.Sprintf(family, i))
		}
		w := New(parseAll(t, texts...)).root.doubleStar.wild
		longest := len(w.unindexed)
		for _, s := range w.buckets {
			for _, edges := range s.edges {
				longest = max(longest, len(edges))
			}
		}
		if longest > fewWildcards || len(w.buckets) > 8 {
			t.Errorf("%s: a name may meet %d globs in a row, in %d buckets", family, longest, len(w.buckets))
		}
	}
}

func TestManyPatternsThatAllMatchAreEachReportedOnce(t *testing.T) {
	var texts []string
	for i := range 5000 {
		texts = append(texts, fmt.Sprintf("**/[a%d]/**", i))
	}
	x := New(parseAll(t, texts...))
	got := x.Match(strings.Repeat("a/", 8)+"b", nil)
	if slices.Sort(got); len(got) != len(texts) || len(slices.Compact(got)) != len(texts) {
		t.Errorf("got %d matches, want each of %d once", len(got), len(texts))
	}
	if !x.SameBeneath("a/b", "a/a/c") {
		t.Error("the same patterns apply beneath both")
	}
}
