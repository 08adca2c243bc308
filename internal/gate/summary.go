package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// RuleSummary is a rule in plain words. Its JSON is a contract.
type RuleSummary struct {
	Guard       string       `json:"guard"`
	Paths       []quote.Text `json:"paths"`
	Except      []quote.Text `json:"except,omitempty"`
	Effect      string       `json:"effect"`
	Source      quote.Text   `json:"source,omitempty"`
	Reason      quote.Text   `json:"reason,omitempty"`
	Alternative quote.Text   `json:"alternative,omitempty"`
}

// rulesBeneath sums up the rules that can apply beneath a folder. Without hiddenToo, it leaves
// out the hide rules, and any other rule's pattern that would give a hidden path's name away.
func (j *Judge) rulesBeneath(dir string, hiddenToo bool) (all []RuleSummary) {
	for _, r := range j.pipeline.Beneath(dir) {
		if !hiddenToo {
			r.Paths, r.Except = j.inSight(r.Paths), j.inSight(r.Except)
		}
		if hiddenToo || !r.Hide && len(r.Paths) > 0 {
			all = append(all, RuleSummary{
				r.Guard, spell(r.Paths), spell(r.Except), r.Effect, quote.Text(r.Source), quote.Text(r.Reason), quote.Text(r.Alternative),
			})
		}
	}
	return all
}

func (j *Judge) inSight(patterns []index.Pattern) []index.Pattern {
	return slices.DeleteFunc(slices.Clone(patterns), func(p index.Pattern) bool { return !j.allows(p.Lead(), groups.Stat, true) })
}

func spell(patterns []index.Pattern) (texts []quote.Text) {
	for _, p := range patterns {
		texts = append(texts, quote.Text(p.String()))
	}
	return texts
}

// Patterns gives the rule's paths as a person writes them, and at most this many of each kind.
func (r *RuleSummary) Patterns(most int) string {
	list := func(patterns []quote.Text) string {
		var names []string
		for _, p := range patterns[:min(len(patterns), most)] {
			names = append(names, quote.Name(strings.TrimPrefix(string(p), "sandbox/")))
		}
		if more := len(patterns) - most; more > 0 {
			return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), more)
		}
		return strings.Join(names, ", ")
	}
	if r.Except != nil {
		return list(r.Paths) + " except " + list(r.Except)
	}
	return list(r.Paths)
}
