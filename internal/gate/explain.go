package gate

import (
	"path"
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/quote"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Stage is one guard of a pipeline, with its rules. Its JSON is a contract.
type Stage struct {
	Guard string      `json:"guard"`
	Rules []StageRule `json:"rules,omitempty"`
}

// StageRule is a rule, and whether more specific ones can loosen it.
type StageRule struct {
	RuleSummary
	Final bool `json:"final,omitempty"`
}

// Stages gives the guards in their order. It shows hiding rules, so it is for the operator alone.
func (j *Judge) Stages() (stages []Stage) {
	rules, summaries := j.pipeline.Beneath("."), j.rulesBeneath(".", true)
	for _, name := range j.pipeline.Guards() {
		stage := Stage{Guard: name}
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
	steps := v.pipeline.Walk(r.Check)
	for _, d := range steps {
		step := v.answer(ruling{Decision: d})
		step.Guard = d.Guard
		w.Steps = append(w.Steps, step)
	}
	switch strictest := slices.MinFunc(steps, func(a, b policy.Decision) int { return int(a.Verdict) - int(b.Verdict) }); {
	case r.Verdict > strictest.Verdict:
		w.Beyond = "listing never asks"
	case r.Verdict < strictest.Verdict || r.Hidden != strictest.Hidden:
		w.Beyond = w.Decision.Reason
	}
	return w, nil
}
