package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

type outcome int

const (
	allowed outcome = iota
	refused
	hidden
	// failed is an error that the twin gave too.
	failed
)

// Every class must be seen both allowed and refused, or the generator has gone blind.
var (
	judgedClasses = []string{
		"cat", "chmod", "copy_file_range", "create", "entry of a listing", "exchange", "fallocate", "fchmod", "ftruncate",
		"getxattr", "link", "list", "mkdir", "mkfifo", "mmap to write", "open to append", "open to read", "open to write",
		"pwrite", "removexattr", "rename", "rename aliased", "rename folder", "rename over", "rmdir", "setxattr", "symlink",
		"truncate", "unlink", "utimes",
	}
	allowedClasses = []string{"fstat", "mmap to read", "read", "readlink", "rename scratch", "stat", "unlink scratch", "write"}
	hiddenClasses  = []string{"cat", "mkdir", "open", "rename", "stat", "unlink"}
)

type tally struct {
	operations, mounts int
	outcomes           map[string][4]int
	// seen counts the model's doubts, and what the ledger had to watch.
	seen map[string]int
}

func newTally() *tally { return &tally{outcomes: map[string][4]int{}, seen: map[string]int{}} }

func (y *tally) count(c *call, o outcome) {
	row := y.outcomes[c.class]
	row[o]++
	y.outcomes[c.class] = row
	switch {
	case o != allowed && o != refused:
	case c.want.MustAllow() || c.want.MustRefuse():
		y.seen["decided"]++
	default:
		y.seen[fmt.Sprintf("undecided: %s: %s", c.want.Doubt, [...]string{"allowed", "refused"}[o])]++
	}
}

func (y *tally) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%-20s %8s %8s %8s %8s\n", "", "allowed", "refused", "hidden", "failed")
	for _, class := range slices.Sorted(maps.Keys(y.outcomes)) {
		row := y.outcomes[class]
		fmt.Fprintf(&text, "%-20s %8d %8d %8d %8d\n", class, row[allowed], row[refused], row[hidden], row[failed])
	}
	for _, what := range slices.Sorted(maps.Keys(y.seen)) {
		fmt.Fprintf(&text, "%8d %s\n", y.seen[what], what)
	}
	return text.String()
}

// mustHaveSeen fails a test whose generator never reached one of these cases.
func (y *tally) mustHaveSeen(t *testing.T, cases ...string) {
	for _, what := range cases {
		if y.seen[what] == 0 {
			t.Errorf("never seen: %s", what)
		}
	}
}

func (y *tally) mustBeThorough(t *testing.T) {
	need := func(o outcome, as string, classes ...[]string) {
		for _, class := range slices.Concat(classes...) {
			if y.outcomes[class][o] == 0 {
				t.Errorf("%q was never %s", class, as)
			}
		}
	}
	need(allowed, "allowed", judgedClasses, allowedClasses)
	need(refused, "refused", judgedClasses)
	need(hidden, "hidden", hiddenClasses)
	for kind := range hostKinds {
		y.seen["the host: "+kind] += 0
	}
	for what, n := range y.seen {
		if n == 0 {
			t.Errorf("never seen: %s", what)
		}
	}
}
