package gate

import (
	"path"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// Stage is one guard of a pipeline, with its rules. Its JSON is a contract.
type Stage struct {
	Guard string      `json:"guard"`
	Rules []StageRule `json:"rules,omitempty"`
	// Summary says what a guard without rules does, and Severity is set if it is advisory.
	Summary  quote.Text `json:"summary,omitempty"`
	Severity string     `json:"severity,omitempty"`
	Source   quote.Text `json:"source,omitempty"`
}

// StageRule is a rule, and whether more specific ones can loosen it.
type StageRule struct {
	RuleSummary
	Final bool `json:"final,omitempty"`
}

// Stages gives the guards in their order. It shows hiding rules, so it is for the operator alone.
func (j *Judge) Stages() (stages []Stage) {
	rules, summaries := j.pipeline.Beneath("."), j.rulesBeneath(".", true)
	for n, about := range j.pipeline.Summaries() {
		name := j.pipeline.Guards()[n]
		stage := Stage{Guard: name, Summary: quote.Text(about.Text), Severity: about.Severity, Source: quote.Text(about.Source)}
		for i, rule := range rules {
			if rule.Guard == name {
				stage.Rules = append(stage.Rules, StageRule{summaries[i], rule.Final})
			}
		}
		stages = append(stages, stage)
	}
	return stages
}

// Walk is one call's way through the pipeline. Its JSON is a contract.
type Walk struct {
	Tool string     `json:"tool"`
	Path quote.Text `json:"path"`
	// JudgedAs is the path that the guards were asked about, where symlinks make it another.
	JudgedAs quote.Text `json:"judged_as,omitempty"`
	// Steps end at the first deny, and Guards is how many there could have been.
	Steps  []Answer `json:"steps"`
	Guards int      `json:"guards"`
	// Decision is what inspect says. Beyond says why, if the steps alone do not.
	Decision Answer     `json:"decision"`
	Beyond   quote.Text `json:"beyond,omitempty"`
}

// Walk follows the check that settles a tool on name, and performs nothing. It
// names the guards that a hidden path passes, so it is for the operator alone.
func (v *View) Walk(tool groups.Tool, name string) (Walk, error) {
	entry, err := v.resolveInside(name, false)
	if err != nil {
		return Walk{}, err
	}
	target, err := v.resolve(name, true)
	if err != nil {
		target = entry
	}
	r := v.explained(v.tool(tool, entry, target))
	w := Walk{Tool: tool.Name, Path: quote.Text(path.Clean(name)), Steps: []Answer{}, Guards: len(v.pipeline.Guards()), Decision: v.answer(r)}
	if r.Path == "" { // it leads out of the root
		w.Beyond = w.Decision.Reason
		return w, nil
	} else if r.Path != string(w.Path) {
		w.JudgedAs = quote.Text(r.Path)
	}
	reviewing, strictest := v.newReview(usualCalls[r.Op], r), allowed().Decision
	defer reviewing.closeFiles()
	for _, s := range v.pipeline.Walk(reviewing.act(r.Check)) {
		step := v.answer(ruling{Decision: s.Decision})
		if step.Guard, step.Severity = s.Guard, s.Severity; s.Severity != "" {
			step.Verdict = "signal"
		} else if s.Verdict < strictest.Verdict {
			strictest = s.Decision
		}
		w.Steps = append(w.Steps, step)
	}
	switch {
	case r.Verdict > strictest.Verdict:
		w.Beyond = "listing never asks"
	case r.Verdict < strictest.Verdict || r.Hidden != strictest.Hidden:
		w.Beyond = w.Decision.Reason
	}
	return w, nil
}
