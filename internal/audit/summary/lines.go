package summary

import (
	"cmp"
	"fmt"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// maxShown is how many rules, and how many paths, the summary names.
const maxShown = 3

// Lines summarizes a session for a person, and is empty if nothing happened. It does not mention hidden paths, because
// the agent may read it too. changes are the lines that describe the session's changes, and hasHistory says that diff
// and undo are available.
func (s *Summary) Lines(session string, changes []string, hasHistory bool) (lines []string) {
	rules := 0
	for _, r := range s.Refusals {
		if r.Hidden {
			continue
		}
		rules++
		if rules <= maxShown {
			subject := quote.Single(string(cmp.Or(r.Path, r.Host, r.Call)))
			lines = append(lines, fmt.Sprintf("%s, first on %s: %s", quote.Count(r.Count, "refusal"), subject, r.Reason))
		}
	}
	if rules > maxShown {
		lines = append(lines, "and refusals by "+quote.Count(rules-maxShown, "more rule"))
	}
	lines = append(lines, changes...)
	for _, loss := range s.Irreversible[:min(maxShown, len(s.Irreversible))] {
		lines = append(lines, fmt.Sprintf("the change to %s is %s", quote.Single(string(loss.Path)), loss.Reason))
	}
	if more := len(s.Irreversible) - maxShown; more > 0 {
		lines = append(lines, "and "+quote.Count(more, "more change")+" that undo cannot take back")
	}
	if len(lines) == 0 {
		return nil
	}
	hint := "see: sandboxfs log --session " + session
	if hasHistory && len(s.Changed) > 0 {
		hint += ", and likewise diff and undo"
	}
	return append(lines, hint)
}
