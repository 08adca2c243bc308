package main

import "github.com/spf13/cobra"

func newPolicyCommand() *cobra.Command {
	group := &cobra.Command{
		Use:   "policy",
		Short: "Write, check and explain policies",
		Example: `  sandboxfs policy check
  sandboxfs policy explain --tool read .env`,
	}
	group.AddCommand(newPolicyListCommand(), newPolicyCheckCommand(), newPolicyExplainCommand(), newReloadCommand())
	group.AddCommand(newPolicyAddCommand(), newPolicyEnableCommand(), newPolicyDisableCommand())
	group.AddCommand(newPolicyImportCommand())
	return groupOnly(group)
}
