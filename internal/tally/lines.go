package tally

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/quote"
)

// shown is how many rules, and how many paths, the summary names.
const shown = 3

// Lines sums a session up for a person, and is empty if nothing happened. The
// agent may be reading too, so it does not speak of hidden paths. kept says that it has a history.
func (s *Summary) Lines(session string, kept bool) (lines []string) {
	rules := 0
	for _, r := range s.Refusals {
		if r.Hidden {
			continue
		} else if rules++; rules <= shown {
			lines = append(lines, fmt.Sprintf("%s, first on %s: %s", quote.Count(r.Count, "refusal"), quote.Single(string(cmp.Or(r.Path, r.Host, r.Call))), r.Reason))
		}
	}
	if rules > shown {
		lines = append(lines, "and refusals by "+quote.Count(rules-shown, "more rule"))
	}
	if len(s.Changed) > 0 {
		lines = append(lines, s.changes())
	}
	for _, loss := range s.Irreversible[:min(shown, len(s.Irreversible))] {
		lines = append(lines, fmt.Sprintf("the change to %s is %s", quote.Single(string(loss.Path)), loss.Reason))
	}
	if more := len(s.Irreversible) - shown; more > 0 {
		lines = append(lines, "and "+quote.Count(more, "more change")+" that undo cannot take back")
	}
	if len(lines) > 0 {
		lines = append(lines, "see: sandboxfs log --session "+session)
	}
	if kept && len(s.Changed) > 0 {
		lines[len(lines)-1] += ", and likewise diff and undo"
	}
	return lines
}

func (s *Summary) changes() string {
	var names []string
	inGit := 0
	for _, path := range s.Changed {
		if strings.HasPrefix(string(path), ".git/") || strings.HasPrefix(string(path), "../") { // outside the root, only a worktree's git directory is served
			inGit++
		} else if len(names) < shown {
			names = append(names, quote.Name(string(path)))
		}
	}
	if more := len(s.Changed) - inGit - len(names); more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	if inGit > 0 {
		names = append(names, fmt.Sprintf("%d in .git", inGit))
	}
	count := quote.Count(len(s.Changed), "path")
	if s.Capped {
		count = "over " + count
	}
	return count + " changed: " + strings.Join(names, ", ")
}
