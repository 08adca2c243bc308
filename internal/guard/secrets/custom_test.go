package secrets

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func own(pattern string) []Pattern { return []Pattern{{"own", regexp.MustCompile(pattern)}} }

func TestOwnPatternsFindWhatTheirExpressionFinds(t *testing.T) {
	d := newDice()
	for _, pattern := range []string{
		`ab[0-9]+`, `(?i)ab\d`, `ab|1b|Ba`, `[0-9]{3}`, `\bab\b`, `^ab`, `(?m)^ab.*$`, `b1$`, `a\s+b`, `(?s)a.b`, `a\nb`, `[^a]{4}`, `1*`, `(ab)?`,
	} {
		s, re, found := New(false, own(pattern)), regexp.MustCompile(pattern), 0
		for range 2000 {
			text := d.text(d.IntN(40), "aabbAB12 \n")
			var want []Match
			for _, at := range re.FindAllStringIndex(text, -1) {
				if at[0] < at[1] {
					want = append(want, Match{"own", at[0], at[1]})
				}
			}
			if got := find(s, text); !slices.Equal(got, want) {
				t.Fatalf("%s in %q: got %v, want %v", pattern, text, got, want)
			}
			found += len(want)
		}
		if found == 0 {
			t.Errorf("no text tried matches %s", pattern)
		}
	}
}

func TestALongOwnMatchComesInPieces(t *testing.T) {
	want := []Match{{"own", 0, Reach}, {"own", Reach, Reach + 5}}
	if got := find(New(false, own(`x+`)), strings.Repeat("x", Reach+5)); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestBuiltInFormatsCanBeLeftOut(t *testing.T) {
	text := testbed.Token() + " corp-1"
	if with, without := find(New(true, own(`corp-\d`)), text), find(New(false, own(`corp-\d`)), text); len(with) != 2 || !slices.Equal(without, with[1:]) {
		t.Errorf("got %v with them and %v without", with, without)
	}
}

func TestFindStopsWhenTold(t *testing.T) {
	s, data := New(true, append(own(`corp-\d`), own(`\d`)...)), []byte(testbed.Token()+" "+testbed.Token()+" corp-1\ncorp-2")
	for stop := range len(slices.Collect(s.Find(data))) {
		calls := 0
		s.Find(data)(func(Match) bool { calls++; return calls <= stop })
		if calls != stop+1 {
			t.Errorf("told to stop at match %d, it gave %d", stop+1, calls)
		}
	}
}
