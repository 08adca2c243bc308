package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/policytool/check"
	"github.com/sandboxfs/sandboxfs/internal/policytool/lint"
	"github.com/sandboxfs/sandboxfs/internal/session/sandbox"
)

func newPolicyCheckCommand() *cobra.Command {
	var spec sandbox.PolicySpec
	var asJSON, strict bool
	cmd := &cobra.Command{
		Use:   "check [flags] [FILE]",
		Short: "Find errors and likely mistakes in a policy",
		Long: `Report the error that keeps a policy from loading, or else warn of what it probably
does not mean, each time with a path that shows it. Without FILE or --policy, it
checks the policy that run would use.

The status is 0 if the policy loads, 1 if it does not, and 2 if it could not be checked.`,
		Example: `  sandboxfs policy check
  sandboxfs policy check --strict --root ~/project policy.yaml`,
		Args: wantArgs(0, 1, "at most one file"),
		RunE: func(cmd *cobra.Command, args []string) error {
			file := cmp.Or(args...)
			if len(args) > 0 && (file == "" || spec.Policy != "") {
				return usageError(cmd, errors.New("name one policy, as FILE or with --policy"))
			}
			findings, err := check.Policy(spec, file)
			if err != nil {
				return err
			}
			out := newOutput()
			out.findings(findings, asJSON)
			if err := out.flush(); err != nil {
				return err
			}
			fails := func(f lint.Finding) bool { return f.Severity == lint.Error || strict && f.Severity == lint.Warning }
			if slices.ContainsFunc(findings, fails) {
				return statusNo
			}
			return nil
		},
	}
	addRootFlag(cmd, &spec.Root, "the directory that the policy is for")
	addPolicyFlags(cmd, &spec)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	return cmd
}

func (o *output) findings(findings []lint.Finding, asJSON bool) {
	for _, f := range findings {
		if asJSON {
			o.json(f)
		} else {
			o.finding(f)
		}
	}
	if len(findings) == 0 && !asJSON {
		o.line("no errors or warnings")
	}
}

func (o *output) finding(f lint.Finding) {
	heading := o.paint(map[string]style{lint.Error: red, lint.Warning: yellow, lint.Note: faint}[f.Severity], f.Severity)
	if f.Source != "" {
		heading = fmt.Sprintf("%s: %s", o.paint(bold, quote.Name(string(f.Source))), heading)
	}
	o.line("%s: %s", heading, quote.Line(string(f.Message)))
	if f.Example != "" {
		o.line("  example  %s %s: %s", f.Tool, quote.Name(string(f.Example)), f.Verdict)
	}
	if f.Fix != "" {
		o.line("  fix      %s", quote.Line(string(f.Fix)))
	}
}
