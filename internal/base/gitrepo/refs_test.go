package gitrepo

import (
	"strings"
	"testing"
)

func TestOnlyAReflogLineThatMakesACommitIsNamed(t *testing.T) {
	id := strings.Repeat("a", 40)
	for message, want := range map[string]int{
		"commit: Add one":                            1,
		"commit (amend): Add one":                    1,
		"rebase (pick): Add one":                     1,
		"pull --rebase (pick): Add one":              1,
		"rebase (continue): Add one":                 1,
		"rebase (start): checkout main":              0,
		"rebase (finish): returning to refs/heads/x": 0,
		"checkout: moving from main to x":            0,
	} {
		if got := CommitsIn([]byte(id + " " + id + " A <a@example.com> 1 +0000\t" + message + "\n")); len(got) != want {
			t.Errorf("%q: got %v", message, got)
		}
	}
}
