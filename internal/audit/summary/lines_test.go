package summary

import (
	"slices"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

func TestUndoIsMentionedOnlyAfterOtherLines(t *testing.T) {
	const hasHistory = true
	s := Summary{Changed: []quote.Text{"a"}}
	if got := s.Lines("s1", nil, hasHistory); got != nil {
		t.Errorf("with nothing to describe: %q", got)
	}
	want := []string{"1 path changed", "see: sandboxfs log --session s1, and likewise diff and undo"}
	if got := s.Lines("s1", want[:1], hasHistory); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
