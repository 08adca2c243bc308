package search

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func scan(t *testing.T, m *Matcher, text string) (found []string) {
	t.Helper()
	err := m.NewScanner().Scan(strings.NewReader(text), func(number int, line []byte) { found = append(found, fmt.Sprintf("%d:%s", number, line)) })
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestShortcutsFindExactlyWhatTheRegularExpressionDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	join := func(n int, pieces ...string) (text string) {
		for range n {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for round := range 3000 {
		pattern := join(1+random.IntN(4), "a", "B", "ab", "é", "@", ".", "|", "(a|bb)", "b*", "(ab)+", "a{0,2}",
			"(?i:b)", "^", "$", `\[`, "[ab]", "[ab]{3}", "[^a]{2,}", "[aé]{2}", `\n`)
		text := join(random.IntN(60), "a", "b", "A", "B", "é", "É", "`", "@", "{", "[", "\n", "\n", "\r\n", "\xff")
		if round%500 == 0 {
			text = strings.Repeat(text, 20_000) // lines that straddle the reads
		}
		ignoreCase := round%3 == 0
		m, err := NewMatcher(pattern, MatchOptions{IgnoreCase: ignoreCase})
		if err != nil {
			t.Fatal(err)
		}
		re := regexp.MustCompile(map[bool]string{true: "(?i)"}[ignoreCase] + pattern)
		var want []string
		for i, line := range slices.Collect(strings.Lines(text)) {
			if line = strings.TrimSuffix(line, "\n"); re.MatchString(strings.TrimSuffix(line, "\r")) {
				want = append(want, fmt.Sprintf("%d:%s", i+1, line))
			}
		}
		if got := scan(t, m, text); !slices.Equal(got, want) {
			t.Fatalf("%q (ignoring case: %v) in %.200q: got %.10q, want %.10q", pattern, ignoreCase, text, got, want)
		}
	}
}

func TestALongLineIsMatchedWholeAndABinaryNotAtAll(t *testing.T) {
	m, err := NewMatcher("a.b", MatchOptions{Fixed: true})
	if err != nil {
		t.Fatal(err)
	}
	if got := scan(t, m, "axb\n"+strings.Repeat("x", 3*chunkSize-5)+"a.b\na.b"); len(got) != 2 || got[1] != "3:a.b" {
		t.Errorf("got %.20q", got)
	}
	if err := m.NewScanner().Scan(strings.NewReader("a.b\x00"), nil); !errors.Is(err, ErrBinary) {
		t.Errorf("got %v", err)
	}
}

func TestAByteOrderMarkIsNoPartOfTheFirstLine(t *testing.T) {
	m, err := NewMatcher("^a+$", MatchOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{"a", strings.Repeat("a", 3*chunkSize)} {
		if got := scan(t, m, byteOrderMark+line+"\na"); !slices.Equal(got, []string{"1:" + line, "2:a"}) {
			t.Errorf("got %.20q", got)
		}
	}
}

func TestABadPatternIsQuotedAsItWasTyped(t *testing.T) {
	if _, err := NewMatcher("a(", MatchOptions{IgnoreCase: true}); err == nil || !strings.Contains(err.Error(), "`a(`") {
		t.Errorf("got %v", err)
	}
}
