package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/hook"
	"github.com/sandboxfs/sandboxfs/internal/policytool/scaffold"
)

func newInitCommand() *cobra.Command {
	var root, agent string
	cmd := &cobra.Command{
		Use:   "init [flags]",
		Short: "Write a first policy that fits the directory, and add an agent's hook",
		Long: `Write a short .sandboxfs.yaml, with suggestions for what is in the directory's top
two levels. An existing one is never replaced.

With --agent, also add 'sandboxfs hook' to that harness's project settings, and
keep all that they hold. An agent needs that under 'sandboxfs mount', since only
'sandboxfs run' turns the hook on by itself. Outside a sandbox the hook does
nothing, so the settings can be shared with people who lack sandboxfs.`,
		Example: `  sandboxfs init
  sandboxfs init --agent claude`,
		Args: wantArgs(0, 0, "no arguments; name a directory with --root"),
		RunE: func(*cobra.Command, []string) error {
			out := newOutput()
			err := scaffold.SetUp(root, agent, func(step string) { out.line("%s", step) })
			return cmp.Or(err, out.flush())
		},
	}
	addRootFlag(cmd, &root, "the project's directory")
	cmd.Flags().Var(nonEmpty{&agent, strings.Join(hook.Names(), "|")}, "agent", "add the hook to this harness's project settings")
	_ = cmd.RegisterFlagCompletionFunc("agent", cobra.FixedCompletions(hook.Names(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}
