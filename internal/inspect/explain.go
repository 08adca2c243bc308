package inspect

import (
	"path"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Stage is one guard of a pipeline, with its rules. Its JSON is a contract.
type Stage struct {
	Guard string      `json:"guard"`
	Rules []StageRule `json:"rules,omitempty"`
	// Summary says what a guard without rules does, and Severity is set if it is advisory.
	Summary  quote.Text `json:"summary,omitempty"`
	Severity string     `json:"severity,omitempty"`
	Source   quote.Text `json:"source,omitempty"`
	// Default is set for a policy's rules. It is the verdict where none of them has one.
	Default string `json:"default,omitempty"`
}

// StageRule is a rule. Final says that more specific rules cannot loosen it.
type StageRule struct {
	RuleSummary
	Final bool `json:"final,omitempty"`
}

// Stages gives the guards in their order. It shows the rules that hide paths, so it is for the operator alone.
func (v *View) Stages() (stages []Stage) {
	for _, summary := range v.Authorizer.Pipeline.Summaries() {
		stage := Stage{Guard: summary.Guard, Summary: quote.Text(summary.Text), Severity: summary.Severity, Source: quote.Text(summary.Source)}
		for _, rule := range summary.Rules {
			stage.Rules = append(stage.Rules, StageRule{RuleSummary: summarize(rule), Final: rule.Final})
		}
		if summary.Default != nil {
			stage.Default = summary.Default.String()
		}
		stages = append(stages, stage)
	}
	return stages
}

// Trace is one tool's way through the pipeline. Its JSON is a contract.
type Trace struct {
	Tool string     `json:"tool"`
	Path quote.Text `json:"path"`
	// JudgedAs is the path that the guards were asked about, where symlinks make it another.
	JudgedAs quote.Text `json:"judged_as,omitempty"`
	// Steps end at the first deny, and Guards is how many there could have been.
	Steps  []Answer `json:"steps"`
	Guards int      `json:"guards"`
	// Decision is what Inspect says. Beyond says why, if the steps alone do not.
	Decision Answer     `json:"decision"`
	Beyond   quote.Text `json:"beyond,omitempty"`
}

// Trace follows the check that settles a tool on name. It names the guards that a hidden path passes, so it is for the operator alone.
func (v *View) Trace(tool groups.Tool, name string) (Trace, error) {
	v = v.withTracked()
	entry, target, err := v.resolveBoth(name)
	if err != nil {
		return Trace{}, err
	}
	d := v.decideTool(tool, entry, target)
	trace := Trace{
		Tool:     tool.Name,
		Path:     quote.Text(path.Clean(name)),
		Steps:    []Answer{},
		Guards:   len(v.Authorizer.Pipeline.Guards()),
		Decision: v.answer(d),
	}
	if d.Path == "" { // it leads out of the root
		trace.Beyond = trace.Decision.Reason
		return trace, nil
	}
	if d.Path != string(trace.Path) {
		trace.JudgedAs = quote.Text(d.Path)
	}
	// The decision passed over the default list of credential files if the mount serves a copy, so the steps must too.
	check := d.Check
	check.IsPublic = v.Holds != nil && v.Authorizer.Pipeline.IsCredential(d.Path) && v.Holds.IsPublic(d.Path)
	strictest := policy.Decision{Verdict: policy.Allow}
	for _, result := range v.Authorizer.Trace(check) {
		step := v.answer(authz.Decision{Decision: result.Decision})
		step.Guard = result.Guard
		step.Severity = result.Severity
		if result.Severity != "" {
			step.Verdict = authz.Signal
		} else if result.Verdict < strictest.Verdict {
			strictest = result.Decision
		}
		trace.Steps = append(trace.Steps, step)
	}
	switch {
	case d.Verdict > strictest.Verdict:
		trace.Beyond = "listing never asks"
	case d.Verdict < strictest.Verdict || d.Hidden != strictest.Hidden:
		trace.Beyond = trace.Decision.Reason
	case check.IsPublic && d.Allowed():
		trace.Beyond = "it is a credential file, so the sandbox gets only stand-ins, git's copy, or what holds no secret of the host's"
	}
	return trace, nil
}
