package main

import (
	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/session"
)

func newRunCommand() *cobra.Command {
	var options session.Options
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND...",
		Short: "Run a command, confined, with the directory under the policy",
		Long: `Run a command with the sandbox at the directory's own path. The rest of the
machine is read-only to it. The network and the environment pass through.

The status is the command's, 128+N for signal N, 125 if the sandbox could not be
made, and 126 or 127 if the command could not be run or found.`,
		Example: `  sandboxfs run -- bash
  sandboxfs run --policy policy.yaml --scope src -- make test`,
		Args: wantArgs(1, -1, "a command, after --"),
		RunE: func(_ *cobra.Command, argv []string) error {
			status, err := session.Run(options, argv)
			if err != nil {
				return err
			}
			return exitStatus(status)
		},
	}
	cmd.Flags().SetInterspersed(false)
	addRootFlag(cmd, &options.Root, "the directory to hold to the policy")
	addSessionFlags(cmd, &options)
	return cmd
}
