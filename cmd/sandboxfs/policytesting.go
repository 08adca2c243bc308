package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/inspect/client"
	"github.com/sandboxfs/sandboxfs/internal/policytool/policytest"
)

func newPolicyTestCommand() *cobra.Command {
	var q question
	cmd := &cobra.Command{
		Use:   "test [flags] FILE",
		Short: "Check a policy against a list of expected verdicts",
		Long: `Check that the policy gives the verdicts that FILE expects, as inspect would report
them. Paths start from the root, and need not exist. A group stands for those of its
tools that the entry does not name. The status is 1 if an expectation fails.

  - path: [originals/a.csv, originals/new.csv]
    allow: [read, search]
    deny: [mutate-content, delete]`,
		Example: `  sandboxfs policy test expected.yaml
  sandboxfs policy test --policy policy.yaml --root project expected.yaml`,
		Args: wantArgs(1, 1, "one file of expected verdicts"),
		RunE: func(_ *cobra.Command, args []string) error {
			return q.with(func(c *client.Client, out *output) error {
				result, err := policytest.Run(c, args[0])
				if err != nil {
					return err
				}
				out.testResult(result)
				if result.Failed > 0 {
					return statusNo
				}
				return nil
			})
		},
	}
	addRootFlag(cmd, &q.spec.Root, "the directory that the policy is about; inside a sandbox, its own")
	addPolicyFlags(cmd, &q.spec)
	return cmd
}

func (o *output) testResult(result policytest.Result) {
	for _, f := range result.Failures {
		got := verdictCell(f.Got.Verdict)
		o.line("%s: %s on %s: expected %s, got %s", o.paint(bold, quote.Name(f.Source)),
			strings.Join(f.Tools, ", "), quote.Single(f.Path), f.Want, o.paint(got.style, got.text))
		why := reasonOf(f.Got)
		if why == "" {
			why = "no rule has a verdict on it"
		}
		o.line("  %s: %s", o.paint(faint, sourceOf(f.Got)), why)
	}
	if result.Failed > 0 {
		o.line("%s: %d of %d not met", o.paint(red, "failed"), result.Failed, result.Total)
	} else {
		o.line("%s: %d of %d met", o.paint(green, "ok"), result.Total, result.Total)
	}
}
