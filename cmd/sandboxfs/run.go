package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/session"
	"github.com/sandboxfs/sandboxfs/internal/setting"
)

func newRunCommand() *cobra.Command {
	var options session.RunOptions
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND...",
		Short: "Run a command, confined, with the directory under the policy",
		Long: `Run a command with the sandbox at the directory's own path. The rest of the
machine is read-only to it. The network and the environment pass through.

The status is the command's, 128+N for signal N, 124 after --timeout, 125 if the
sandbox could not be made, and 126 or 127 if the command could not be run or found.`,
		Example: `  sandboxfs run -- bash
  sandboxfs run --policy policy.yaml --scope src -- make test
  sandboxfs run --timeout 30m --fail-on-deny --report report.json -- ./agent.sh`,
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
	addSessionFlags(cmd, &options.Options)
	flags := cmd.Flags()
	flags.Var(parsed[time.Duration]{&options.Timeout, "TIME", setting.ParseDuration}, "timeout", "end every process inside after this long, such as 30m")
	flags.BoolVar(&options.FailOnDeny, "fail-on-deny", false, "exit with 1 if the command succeeds but was refused something")
	flags.Var(nonEmpty{&options.Report, "FILE"}, "report", "write how the command ended, its refusals and its changes there, as JSON")
	flags.BoolVarP(&options.Quiet, "quiet", "q", false, "leave out the warning about tracked files at the start, and the summary at the end")
	return cmd
}
