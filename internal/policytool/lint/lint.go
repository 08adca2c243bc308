// Package lint finds rules that are valid but probably do not do what their author meant.
//
// Patterns only suggest where to look. A warning is given once the pipeline itself has
// confirmed it on an example path, so none is false, though some may be missed.
package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/session/sandbox"
	"github.com/sandboxfs/sandboxfs/policy"
)

// The values of Finding.Severity.
const (
	Error   = "error"
	Warning = "warning"
	// Note is for what is often meant. It never fails a check.
	Note = "note"
)

// Finding is one error, warning or note. Its JSON is a contract.
type Finding struct {
	// Severity is Error, Warning or Note.
	Severity string `json:"severity"`
	// Check names the kind of finding.
	Check   string     `json:"check"`
	Source  quote.Text `json:"source,omitempty"`
	Message quote.Text `json:"message"`
	// Example is a path on which Tool gets Verdict, which shows the trouble.
	Example quote.Text `json:"example,omitempty"`
	Tool    string     `json:"tool,omitempty"`
	Verdict string     `json:"verdict,omitempty"`
	Fix     quote.Text `json:"fix,omitempty"`
}

// Line gives the finding as one message, for the start of a session.
func (f *Finding) Line() string {
	message := string(f.Message)
	if !strings.HasSuffix(message, "?") {
		message += ";"
	}
	return strings.TrimPrefix(fmt.Sprintf("%s: %s: %s %s", f.Source, f.Severity, message, f.Fix), ": ")
}

// Warnings checks each of the author's rules in turn. It looks at a bounded part of the tree, and at none for a policy of presets.
func Warnings(s *sandbox.Sandbox) []Finding {
	all := append(misnamedFiles(s), misspeltSecrets(s)...)
	rules := slices.DeleteFunc(slices.Clone(s.Pipeline.Rules()), func(r policy.Rule) bool { return r.FromPreset })
	forbidden := forbiddenPatterns(s.Policies)
	if len(rules)+len(forbidden) == 0 {
		return all
	}
	l := newLinter(s)
	checks := []func(*policy.Rule) []Finding{l.missesTarget, l.neverWins, l.outranksDeny, l.wayRound, l.copyOnly, l.editWithoutRead, l.coversPackages}
	for i := range rules {
		for _, check := range checks {
			all = append(all, check(&rules[i])...)
		}
	}
	for _, list := range forbidden {
		all = append(all, l.forbiddenMissesTarget(list)...)
	}
	return withoutRepeats(all)
}

// withoutRepeats is for a file that two of the policies load.
func withoutRepeats(findings []Finding) []Finding {
	seen := map[Finding]bool{}
	return slices.DeleteFunc(findings, func(f Finding) bool {
		isRepeat := seen[f]
		seen[f] = true
		return isRepeat
	})
}

type linter struct {
	*sandbox.Sandbox
	// sample has some of the tree's paths. It is nil until a rule needs it.
	sample []string
	// searches counts the patterns that were compared with the sample.
	searches  int
	clauses   map[origin][]clause
	denies    []clause // the denies that an allow can outrank, sorted by lead
	decisions map[policy.Check]policy.Decision
	excepts   map[*policy.Rule]*index.Index
}

// clause is one pattern of a rule.
type clause struct {
	*policy.Rule
	pattern *index.Pattern
	// lead is the folder that the pattern lies in, with a slash after it, or "" for the root.
	lead        string
	specificity int
}

// origin identifies a clause by the fields that a Decision has.
type origin struct{ guard, source, pattern string }

func originOf(guardName, source, pattern string) origin {
	if guardName != guard.RulesName {
		source = "" // the other guards merge patterns from many sources into one rule
	}
	return origin{guard: guardName, source: source, pattern: pattern}
}

func newLinter(s *sandbox.Sandbox) *linter {
	l := &linter{
		Sandbox: s, clauses: map[origin][]clause{},
		decisions: map[policy.Check]policy.Decision{}, excepts: map[*policy.Rule]*index.Index{},
	}
	for _, rule := range s.Pipeline.Beneath(".") {
		for i := range rule.Paths {
			p := &rule.Paths[i]
			c := clause{&rule.Rule, p, leadOf(p), p.Specificity()}
			key := originOf(rule.Guard, rule.Source, p.String())
			l.clauses[key] = append(l.clauses[key], c)
			if rule.Guard == guard.RulesName && rule.Deny != 0 && !rule.Final && !rule.Hide {
				l.denies = append(l.denies, c)
			}
		}
	}
	slices.SortStableFunc(l.denies, func(a, b clause) int { return cmp.Compare(a.lead, b.lead) })
	return l
}

// look reports whether a path exists in the root, and whether it is a folder.
func (l *linter) look(path string) (exists, isDir bool) {
	file, err := l.Tree.Stat(path)
	return err == nil, err == nil && file.IsDir()
}

// decide returns the pipeline's decision. It caches the result, because a path is checked again for each rule that
// matches it.
func (l *linter) decide(path string, op groups.Op) policy.Decision {
	c := policy.Check{Path: path, Op: op}
	d, known := l.decisions[c]
	if !known {
		d = l.Pipeline.Decide(c)
		l.decisions[c] = d
	}
	return d
}

// warning builds a finding about rule, with the verdict of op on path as its example.
func (l *linter) warning(check string, rule *policy.Rule, path string, op groups.Op, fix, format string, args ...any) Finding {
	return Finding{
		Severity: Warning, Check: check, Source: quote.Text(rule.Source), Message: quote.Text(fmt.Sprintf(format, args...)),
		Example: quote.Text(path), Tool: op.Tool(), Verdict: l.decide(path, op).Verdict.String(), Fix: quote.Text(fix),
	}
}

// decidedBy reports whether a decision is this rule's.
func decidedBy(d policy.Decision, rule *policy.Rule) bool {
	return d.Guard == guard.RulesName && d.Source == rule.Source
}

// describeDecider names the rule or guard that made a decision, for a message.
func (l *linter) describeDecider(d policy.Decision) string {
	written := d.Rule
	if clauses := l.clauses[originOf(d.Guard, d.Source, d.Rule)]; clauses != nil {
		written = clauses[0].pattern.Written()
	}
	if d.Guard != guard.RulesName {
		return fmt.Sprintf("the guard %s (%s)", d.Guard, quote.Single(written))
	}
	return fmt.Sprintf("%s (%s)", quote.Single(written), quote.Name(d.Source))
}

// operations are those that a rule can apply to. The most familiar come first, so that examples use them.
var operations = []groups.Op{
	groups.Read, groups.Edit, groups.Delete, groups.Move, groups.List, groups.Create,
	groups.Append, groups.Grep, groups.Inspect, groups.Mkdir, groups.Link, groups.Copy,
}
