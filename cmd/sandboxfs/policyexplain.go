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
	var tool, host string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "explain [flags] [--tool NAME PATH | --host HOST[:PORT]]",
		Short: "Show the guards that a policy compiles to, or one call's way through them",
		Long: `Show the guards that a policy compiles to, in their order, each with its rules.
With --tool, walk that call on PATH through them without performing it. The status
is then 1 unless the call is allowed. --host does the same for a connection, without
looking the name up.`,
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
			if host != "" {
				return explainHost(s, host, asJSON)
			}
			if tool == "" {
				return explainGuards(s, asJSON)
			}
			return explainCall(s, tool, args[0], asJSON)
		},
	}
	addRootFlag(cmd, &spec.Root, "the directory that the policy is for")
	addPolicyFlags(cmd, &spec)
	cmd.Flags().Var(nonEmpty{&tool, "NAME"}, "tool", "the tool to call, such as read, write or delete")
	addHostFlag(cmd, &host)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

// explainGuards prints the guards in their order, each with its rules.
func explainGuards(s *sandbox.Sandbox, asJSON bool) error {
	out := newOutput()
	stages := s.View().Stages()
	if asJSON {
		out.json(map[string]any{"guards": stages, "default": s.Policies.Default().String()})
		return out.flush()
	}
	var rows [][]cell
	for i, stage := range stages {
		heading := cell{text: fmt.Sprintf("%d %s", i+1, stage.Guard), style: bold}
		for _, line := range stageLines(stage) {
			rows = append(rows, []cell{heading, {text: line}})
			heading = cell{} // only a guard's first row names it
		}
	}
	out.table(rows)
	return out.flush()
}

// stageLines describes one guard. It returns at least one line.
func stageLines(stage inspect.Stage) []string {
	var lines []string
	for _, rule := range stage.Rules {
		lines = append(lines, stageRule(rule))
	}
	isRulesGuard := stage.Guard == guard.RulesName
	if stage.Summary != "" || stage.Rules == nil && !isRulesGuard {
		lines = append(lines, stageSummary(stage))
	}
	if isRulesGuard {
		lines = append(lines, "default: "+stage.Default)
	}
	return lines
}

func stageSummary(stage inspect.Stage) string {
	text := quote.Line(string(stage.Summary))
	if text == "" && stage.Guard == guard.ScopeName {
		text = "the whole root"
	}
	if stage.Severity != "" {
		text = strings.TrimSuffix("advisory, "+stage.Severity+": "+text, ": ")
	}
	return withSource(text, stage.Source)
}

func stageRule(rule inspect.StageRule) string {
	const patternsShown = 3
	text := rule.Patterns(patternsShown) + ": " + quote.Line(rule.Effect)
	if rule.Final {
		text += "; final"
	}
	return withSource(text, rule.Source)
}

// withSource appends a policy's file and line to text, if they are known.
func withSource(text string, source quote.Text) string {
	if source == "" {
		return text
	}
	return text + " (" + quote.Name(string(source)) + ")"
}

// explainCall prints each guard's answer to a call of tool on path. It returns statusNo unless the call is allowed.
func explainCall(s *sandbox.Sandbox, tool, path string, asJSON bool) error {
	trace, err := check.Trace(s, tool, path)
	if err != nil {
		return err
	}
	out := newOutput()
	if asJSON {
		out.json(trace)
	} else {
		out.trace(trace)
	}
	if err := out.flush(); err != nil {
		return err
	}
	if trace.Decision.Verdict != audit.Allow {
		return statusNo
	}
	return nil
}

func (o *output) trace(t inspect.Trace) {
	o.line("call       %s %s", t.Tool, quote.Name(string(t.Path)))
	if t.JudgedAs != "" {
		o.line("judged as  %s", quote.Name(string(t.JudgedAs)))
	}
	var rows [][]cell
	ending := fmt.Sprintf("finished   after %d of %d guards", len(t.Steps), t.Guards)
	for i, step := range t.Steps {
		rows = append(rows, []cell{{text: fmt.Sprintf("%d %s", i+1, step.Guard)}, verdictCell(step.Verdict), {text: stepReason(t, step)}})
		if step.Verdict == audit.Deny {
			ending = fmt.Sprintf("stopped    at guard %d of %d", i+1, t.Guards)
		}
	}
	o.table(rows)
	if t.Beyond != "" {
		o.line("but        %s", quote.Line(string(t.Beyond)))
	}
	o.line("%s; decision %s", ending, o.paint(verdictCell(t.Decision.Verdict).style, t.Decision.Verdict))
}

// stepReason says why one guard answered as it did.
func stepReason(t inspect.Trace, step inspect.Answer) string {
	text := reasonOf(step)
	if step.Guard == guard.ForbiddenPathName && step.Verdict != audit.Allow {
		text = quote.Name(string(cmp.Or(t.JudgedAs, t.Path))) + " matches " + quote.Name(strings.TrimPrefix(string(step.Rule), "sandbox/"))
	}
	if step.Severity != "" {
		text = step.Severity + ": " + text
	}
	return withSource(text, step.Source)
}
