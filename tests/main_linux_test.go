package tests

import (
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

type (
	files  = testbed.Files
	opener = func(policy string, files files, flags ...string) *testbed.Sandbox
)

var must = testbed.Must

func TestMain(m *testing.M) { testbed.Main(m) }

// mounted serves a sandbox that the test's own process can use.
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

// recorded finds a record that has all these fields.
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
