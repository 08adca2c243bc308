package strictyaml

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func TestChooseGivesTheKnownSpellingOrTheNearest(t *testing.T) {
	known := []string{"list_dir", "delete", "mutate-content"}
	for word, want := range map[string]string{"LIST-DIR": "list_dir", "Mutate_Content": "mutate-content"} {
		if got, err := Choose("tool", word, known); got != want || err != nil {
			t.Errorf("%s: got %q, %v", word, got, err)
		}
	}
	for word, want := range map[string]string{
		"delte": `did you mean "delete"`, "listdir": `did you mean "list_dir"`, "": "unknown tool",
		"a, b": "in brackets", "“delete”": "typographic", strings.Repeat("x", 1e6): "unknown tool",
	} {
		if got, err := Choose("tool", word, known); got != "" || err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 200 {
			t.Errorf("%.20s: got %q, %.300v; want a short error with %q", word, got, err, want)
		}
	}
}

func TestAnErrorIsOneLineWithoutEscapeSequences(t *testing.T) {
	_, err := Parse("a\n\x1b[2J.yaml", []byte("["))
	var located *Error
	if !errors.As(err, &located) || strings.ContainsAny(err.Error(), "\n\x1b") {
		t.Errorf("got %q", err)
	}
}

func TestNestingIsLimited(t *testing.T) {
	nested := func(n int) []byte { return []byte(strings.Repeat("[", n) + "a" + strings.Repeat("]", n)) }
	if _, err := Parse("f", nested(maxNesting)); err != nil {
		t.Error(err)
	}
	for _, data := range [][]byte{nested(maxNesting + 1), []byte("&a [*a]")} {
		if _, err := Parse("f", data); err == nil || !strings.Contains(err.Error(), "nests deeper") {
			t.Errorf("%s: got %v", data, err)
		}
	}
}

func TestAmountsAreReadAsPeopleTypeThem(t *testing.T) {
	sizes := map[string]int64{
		"50MiB": 50 << 20, "50 mib": 50 << 20, "1.5G": 3 << 29, "2GB": 2e9, "7": 7,
		"": 0, "0": 0, "-1": 0, "5 parsecs": 0, "9999999TB": 0,
	}
	for text, want := range sizes {
		if got, err := ParseSize(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("size %q: got %d, %v", text, got, err)
		}
	}
	for text, want := range map[string]time.Duration{"90": 90 * time.Second, "7D": 168 * time.Hour, "1h 30m": 90 * time.Minute, "0s": 0, "-1h": 0, "soon": 0} {
		if got, err := ParseDuration(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("time %q: got %v, %v", text, got, err)
		}
	}
}
