package main

import (
	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/policy"
)

func newPolicyCommand() *cobra.Command {
	group := &cobra.Command{
		Use:   "policy",
		Short: "Write, check and explain policies",
		Example: `  sandboxfs policy check
  sandboxfs policy explain --tool read .env`,
	}
	group.AddCommand(newPolicyListCommand(), newPolicyCheckCommand(), newPolicyExplainCommand(), newReloadCommand())
	return groupOnly(group)
}

func newPolicyListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the presets",
		Long: `List the presets. Use one as --policy NAME, or any number under extends: in a
policy or in .sandboxfs.yaml. Each includes the default preset.`,
		Example: `  sandboxfs policy list
  sandboxfs run --policy no-delete -- bash`,
		Args: wantArgs(0, 0, "no arguments"),
		RunE: func(*cobra.Command, []string) error {
			out := newOutput()
			var rows [][]cell
			for _, name := range policy.Presets() {
				if summary := policy.PresetSummary(name); asJSON {
					out.json(map[string]string{"name": name, "summary": summary})
				} else {
					rows = append(rows, []cell{{name, bold}, {text: summary}})
				}
			}
			out.table(rows)
			return out.flush()
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	return cmd
}
