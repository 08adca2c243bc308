package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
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

// Rules gives the rules that the asker may know of, and the verdicts where none applies.
func (v *View) Rules() (rules []RuleSummary, read, write policy.Verdict) {
	a := v.Authorizer
	return v.rulesBeneath("."), a.FileVerdict(vfs.UnmatchedName, groups.Read), a.FileVerdict(vfs.UnmatchedName, groups.Create)
}

// GuardSummaries says what the guards that look past the path do. It leaves out the advisory ones.
func (v *View) GuardSummaries() (texts []string) {
	for _, summary := range v.Authorizer.Pipeline.Summaries() {
		if summary.Text != "" && summary.Severity == "" {
			texts = append(texts, summary.Text)
		}
	}
	return texts
}

// rulesBeneath sums up the rules that can apply beneath a directory. Only the operator gets
// the rules that hide, and those patterns of other rules that would give a hidden path's name away.
func (v *View) rulesBeneath(dir string) (summaries []RuleSummary) {
	for _, rule := range v.Authorizer.Pipeline.Beneath(dir) {
		if !v.isOperator() {
			rule.Paths = v.withoutHidden(rule.Paths)
			rule.Except = v.withoutHidden(rule.Except)
			if rule.Hide || len(rule.Paths) == 0 {
				continue
			}
		}
		summaries = append(summaries, summarize(rule))
	}
	return summaries
}

func (v *View) withoutHidden(patterns []index.Pattern) []index.Pattern {
	return slices.DeleteFunc(slices.Clone(patterns), func(p index.Pattern) bool {
		d := v.Authorizer.CheckDir(p.Lead(), groups.Stat)
		return !d.Allowed()
	})
}

func summarize(rule guard.GuardRule) RuleSummary {
	return RuleSummary{
		Guard:       rule.Guard,
		Paths:       patternTexts(rule.Paths),
		Except:      patternTexts(rule.Except),
		Effect:      rule.Effect,
		Source:      quote.Text(rule.Source),
		Reason:      quote.Text(rule.Reason),
		Alternative: quote.Text(rule.Alternative),
	}
}

func patternTexts(patterns []index.Pattern) (texts []quote.Text) {
	for _, p := range patterns {
		texts = append(texts, quote.Text(p.String()))
	}
	return texts
}

// Patterns gives the rule's paths and exceptions as a person writes them, up to limit of each.
func (r *RuleSummary) Patterns(limit int) string {
	if r.Except == nil {
		return listPatterns(r.Paths, limit)
	}
	return listPatterns(r.Paths, limit) + " except " + listPatterns(r.Except, limit)
}

func listPatterns(patterns []quote.Text, limit int) string {
	var names []string
	for _, p := range patterns[:min(len(patterns), limit)] {
		names = append(names, quote.Name(strings.TrimPrefix(string(p), "sandbox/")))
	}
	if more := len(patterns) - limit; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ")
}
