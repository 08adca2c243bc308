package tests

import (
	"flag"
	"regexp"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/internal/testbed/manualclock"
)

type (
	files  = testbed.Files
	opener = func(policy string, files files, flags ...string) *testbed.Sandbox
)

var must = testbed.Must

var slow = flag.Bool("slow", false, "run the slow tests instead of the quick ones")

func TestMain(m *testing.M) {
	manualclock.InitMain()
	testbed.MainInParallel(m, isSelected)
}

// isSelected picks the slow tests if -slow is given, and otherwise the quick ones. -run alone picks from both.
func isSelected(name string) bool {
	isSlow := strings.HasPrefix(name, "TestSlow") || strings.HasPrefix(name, "TestRace")
	if *slow {
		return isSlow
	}
	hasRunFlag := flag.Lookup("test.run").Value.String() != ""
	return hasRunFlag || !isSlow
}

// mounted mounts a sandbox as the user who runs the tests, so that the test can make system calls on it directly.
func mounted(t testing.TB, policy string, content files, flags ...string) (*testbed.Sandbox, *testbed.Mounted) {
	t.Helper()
	s := testbed.Self().NewSandbox(t, policy, content)
	s.Flags = append(s.Flags, flags...)
	return s, s.Mount()
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func omits(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("did not want %q in:\n%s", part, text)
		}
	}
}

var standInPattern = regexp.MustCompile(`standin[0-9a-f]+`)

// markStandIns replaces each stand-in, whose digits a test cannot predict, with the word STANDIN.
func markStandIns(text string) string {
	return standInPattern.ReplaceAllString(text, "STANDIN")
}

// recorded returns the first log record that has all the fields in want, and fails the test if there is none.
func recorded(t testing.TB, records []map[string]any, want map[string]any) map[string]any {
	t.Helper()
next:
	for _, record := range records {
		for key, value := range want {
			if record[key] != value {
				continue next
			}
		}
		return record
	}
	t.Fatalf("no record has %v among %v", want, records)
	return nil
}
