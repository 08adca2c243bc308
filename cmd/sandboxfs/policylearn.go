package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/policytool/learn"
)

func newPolicyLearnCommand() *cobra.Command {
	var choice sessionChoice
	cmd := &cobra.Command{
		Use:   "learn [flags]",
		Short: "Write a policy that allows what an audit-only session did",
		Long: `Print a policy that allows what an --audit-only session did, and refuses the rest.
A comment marks each pattern that goes further, as for temporary names. Credential
files, and git's hooks and config, stay protected even if the session used them.

The --audit-only session itself can read credential files, so record only a job that you trust.`,
		Example: `  sandboxfs run --audit-only -- make test
  sandboxfs policy learn > ../learned.yaml
  sandboxfs run --policy ../learned.yaml -- make test`,
		Args: wantArgs(0, 0, "no arguments"),
		RunE: func(*cobra.Command, []string) error {
			s, err := choice.find()
			if err != nil {
				return err
			}
			learned, err := learn.FromSession(s)
			if err != nil {
				return err
			}
			for _, warning := range learned.Warnings {
				warn(warning)
			}
			out := newOutput()
			out.line("%s", strings.TrimSuffix(learned.Text, "\n"))
			return out.flush()
		},
	}
	choice.addFlags(cmd)
	return cmd
}
