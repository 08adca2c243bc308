package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/inspect"
	"github.com/sandboxfs/sandboxfs/internal/policytool/check"
	"github.com/sandboxfs/sandboxfs/internal/session/sandbox"
)

func newPolicyExplainCommand() *cobra.Command {
	var spec sandbox.PolicySpec
	var tool string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "explain [flags] [--tool NAME PATH]",
		Short: "Show the guards that a policy compiles to, or one call's way through them",
		Long: `Show the guards that a policy compiles to, in their order, each with its rules.
With --tool, walk that call on PATH through them without performing it. The status
is then 1 unless the call is allowed.`,
		Example: `  sandboxfs policy explain
  sandboxfs policy explain --tool read .env`,
		Args: wantArgs(0, 1, "at most one path"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if (tool == "") != (len(args) == 0) {
				return usageError(cmd, errors.New("--tool and a path go together, as in --tool read .env"))
			}
			s, err := check.Open(spec, sandbox.Options{Warn: warn})
			if err != nil {
				return err
			}
			defer s.Close()
			if tool == "" {
				return explainOrder(s, asJSON)
			}
			return explainCall(s, tool, args[0], asJSON)
		},
	}
	addRootFlag(cmd, &spec.Root, "the directory that the policy is for")
	addPolicyFlags(cmd, &spec)
	cmd.Flags().Var(nonEmpty{&tool, "NAME"}, "tool", "the tool to call, such as read, write or delete")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

func explainOrder(s *sandbox.Sandbox, asJSON bool) error {
	out, stages, fallback := newOutput(), s.View().Stages(), s.Policy.Default.String()
	if asJSON {
		out.json(map[string]any{"guards": stages, "default": fallback})
		return out.flush()
	}
	var rows [][]cell
	for i, stage := range stages {
		heading := cell{fmt.Sprintf("%d %s", i+1, stage.Guard), bold}
		for _, rule := range stage.Rules {
			rows, heading = append(rows, []cell{heading, {text: stageRule(rule)}}), cell{}
		}
		if stage.Summary != "" || stage.Rules == nil && stage.Guard != guard.RulesName {
			rows, heading = append(rows, []cell{heading, {text: stageSummary(stage)}}), cell{}
		}
		if stage.Guard == guard.RulesName {
			rows = append(rows, []cell{heading, {text: "default: " + fallback}})
		}
	}
	out.table(rows)
	return out.flush()
}

func stageSummary(stage inspect.Stage) string {
	text := cmp.Or(quote.Line(string(stage.Summary)), map[string]string{guard.ScopeName: "the whole root"}[stage.Guard])
	if stage.Severity != "" {
		text = strings.TrimSuffix("advisory, "+stage.Severity+": "+text, ": ")
	}
	if stage.Source != "" {
		text += " (" + quote.Name(string(stage.Source)) + ")"
	}
	return text
}

func stageRule(rule inspect.StageRule) string {
	const patternsShown = 3
	text := rule.Patterns(patternsShown) + ": " + quote.Line(rule.Effect)
	if rule.Final {
		text += "; final"
	}
	if rule.Source != "" {
		text += " (" + quote.Name(string(rule.Source)) + ")"
	}
	return text
}

func explainCall(s *sandbox.Sandbox, tool, path string, asJSON bool) error {
	walk, err := check.Trace(s, tool, path)
	if err != nil {
		return err
	}
	out := newOutput()
	if asJSON {
		out.json(walk)
	} else {
		out.walk(walk)
	}
	if err := out.flush(); err != nil || walk.Decision.Verdict == audit.Allow {
		return err
	}
	return statusNo
}

func (o *output) walk(w inspect.Trace) {
	o.line("call       %s %s", w.Tool, quote.Name(string(w.Path)))
	if w.JudgedAs != "" {
		o.line("judged as  %s", quote.Name(string(w.JudgedAs)))
	}
	var rows [][]cell
	end := fmt.Sprintf("finished   after %d of %d guards", len(w.Steps), w.Guards)
	for i, step := range w.Steps {
		rows = append(rows, []cell{{text: fmt.Sprintf("%d %s", i+1, step.Guard)}, verdictCell(step.Verdict), {text: stepGrounds(w, step)}})
		if step.Verdict == audit.Deny {
			end = fmt.Sprintf("stopped    at guard %d of %d", i+1, w.Guards)
		}
	}
	if o.table(rows); w.Beyond != "" {
		o.line("but        %s", quote.Line(string(w.Beyond)))
	}
	o.line("%s; decision %s", end, o.paint(verdictCell(w.Decision.Verdict).style, w.Decision.Verdict))
}

func stepGrounds(w inspect.Trace, step inspect.Answer) string {
	text := grounds(step)
	if step.Guard == guard.ForbiddenPathName && step.Verdict != audit.Allow {
		text = quote.Name(string(cmp.Or(w.JudgedAs, w.Path))) + " matches " + quote.Name(strings.TrimPrefix(string(step.Rule), "sandbox/"))
	}
	if step.Severity != "" {
		text = step.Severity + ": " + text
	}
	if step.Source != "" {
		text += " (" + quote.Name(string(step.Source)) + ")"
	}
	return text
}
