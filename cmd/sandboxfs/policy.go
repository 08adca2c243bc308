package main

import (
	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/policy"
)

func newPolicyCommand() *cobra.Command {
	group := &cobra.Command{
		Use:     "policy",
		Short:   "Write, check and explain policies",
		Example: `  sandboxfs policy list`,
	}
	group.AddCommand(newPolicyListCommand())
	return groupOnly(group)
}

func newPolicyListCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the presets",
		Example: `  sandboxfs policy list`,
		Args:    wantArgs(0, 0, "no arguments"),
		RunE: func(*cobra.Command, []string) error {
			out := newOutput()
			for _, name := range policy.Presets() {
				out.line("%s", name)
			}
			return out.flush()
		},
	}
}
