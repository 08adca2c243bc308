package summary

import (
	"cmp"
	"fmt"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// shown is how many rules, and how many paths, the summary names.
const shown = 3

// Lines sums a session up for a person, and is empty if nothing happened. The
// agent may be reading too, so it does not speak of hidden paths. changes are the lines about those,
// and kept says that it has a history.
func (s *Summary) Lines(session string, changes []string, kept bool) (lines []string) {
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
	lines = append(lines, changes...)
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
