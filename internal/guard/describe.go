package guard

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/policy"
)

// GuardRule is a rule, and the guard that holds it.
type GuardRule struct {
	Guard string
	// Effect says in a few words what the rule does in that guard.
	Effect string
	policy.Rule
}

// Beneath gives every guard's rules that can apply beneath a folder, in the pipeline's order.
func (p *Pipeline) Beneath(dir string) (all []GuardRule) {
	for _, s := range p.deciding {
		all = append(all, s.beneath(dir)...)
	}
	return all
}

func (s *stage) beneath(dir string) (all []GuardRule) {
	for _, rules := range s.guard.patterns() {
		for _, rule := range rules.Beneath(dir) {
			effect := rule.Effect()
			if s.info.effect != nil {
				effect = s.info.effect(rules)
			}
			all = append(all, GuardRule{s.name, effect, rule})
		}
	}
	return all
}

// Guards names the guards, in the order in which they run.
func (p *Pipeline) Guards() (names []string) {
	for _, s := range p.stages {
		names = append(names, s.name)
	}
	return names
}

// Walk returns each guard's decision on an event and its path, up to the first deny.
// Only an advisory guard's objection has a Severity.
func (p *Pipeline) Walk(a *Event) (steps []Signal) {
	for i := range p.stages {
		s := &p.stages[i]
		step := Signal{Decision: newPipeline(nil, *s).Decide(a.Check)}
		step.Guard = s.name
		if slices.Contains(p.reviewing, s) && Reviewed(a.Op) {
			step.Decision = p.review(s, a)
			if !step.Allowed() && !step.Failed {
				step.Severity = s.severity
			}
		}
		steps = append(steps, step)
		if step.Verdict == policy.Deny && step.Severity == "" {
			break
		}
	}
	return steps
}

// Summary describes one guard.
type Summary struct {
	Guard string
	Rules []GuardRule
	// Text is what it does, where its rules do not say.
	Text, Source string
	// Severity is set if it is advisory.
	Severity string
	// Default is set for a policy's rules.
	Default *policy.Verdict
}

// Summaries has one entry for each of Guards.
func (p *Pipeline) Summaries() (all []Summary) {
	for i := range p.stages {
		s := &p.stages[i]
		summary := Summary{Guard: s.name, Source: s.source, Severity: s.severity, Default: s.fallback}
		if slices.Contains(p.deciding, s) {
			summary.Rules = s.beneath(".")
		}
		if s.info.summary != nil {
			summary.Text = s.info.summary()
		}
		all = append(all, summary)
	}
	return all
}
