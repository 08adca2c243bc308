package secrets

import (
	"strings"
	"testing"
)

func TestKnownPrefixIsTheLongestThatFits(t *testing.T) {
	body := newDice().text(32, hex)
	const prefixes = "ghp_ github_pat_ sk_test_ sk_live_ pk_live_ whsec_ sk-ant-api03- sk-ant- sk-proj- sk- AKIA xoxb- SG. npm_ re_ hvs. dapi cio"
	for prefix := range strings.FieldsSeq(prefixes) {
		if got := KnownPrefix(prefix + body); got != prefix {
			t.Errorf("got %q, want %q", got, prefix)
		}
	}
}

func TestKnownPrefixShowsNothingOfOtherValues(t *testing.T) {
	for _, value := range []string{"", "s", "hunter2", " ghp_a", "secret123", "patience", "ciocolata", "MTAxyz", "8Q~abc", "-us1", "BEGIN now", "AccountKey=a"} {
		if got := KnownPrefix(value); got != "" {
			t.Errorf("%q: got %q", value, got)
		}
	}
}
