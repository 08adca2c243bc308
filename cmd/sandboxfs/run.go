package main

import (
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/session"
	"github.com/sandboxfs/sandboxfs/internal/setting"
	"github.com/sandboxfs/sandboxfs/policy"
)

func newRunCommand() *cobra.Command {
	var options session.RunOptions
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND...",
		Short: "Run a command, confined, with the directory under the policy",
		Long: `Run a command with the sandbox at the directory's own path. The rest of the
machine is read-only to it, apart from a linked worktree's git directory and private
layers over the package caches. The environment passes through, and so does the
network unless the policy has egress_allowlist.

The status is the command's, 128+N for signal N, 124 after --timeout, 125 if the
sandbox could not be made, and 126 or 127 if the command could not be run or found.`,
		Example: `  sandboxfs run -- bash
  sandboxfs run --policy policy.yaml --scope src -- make test
  sandboxfs run --net none --writable ~/out --hide ~/Documents -- make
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
	flags.Var(hostPaths{&options.Jail.Writable}, "writable", "let the command change this path outside the root (repeatable)")
	flags.Var(hostPaths{&options.Jail.Readable}, "readable", "show this path, read-only, though it would be out of sight (repeatable)")
	flags.Var(hostPaths{&options.Jail.Hide}, "hide", "hide this path outside the root (repeatable)")
	flags.Var(parsed[string]{&options.Net, "host|none", parseNetwork}, "net", "with none, the command has only a loopback of its own")
	return cmd
}

func parseNetwork(text string) (string, error) {
	return setting.Choose("network", text, []string{"host", "none"})
}

// hostPaths is a repeatable flag. It expands ~, which shells leave alone in --flag=~/path.
type hostPaths struct{ paths *[]policy.HostPath }

func (hostPaths) String() string { return "" }
func (hostPaths) Type() string   { return "PATH" }

func (f hostPaths) Set(text string) error {
	dir, err := os.Getwd()
	if err == nil {
		// The kernel resolves .. from the real folder, not from $PWD.
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return err
	}
	path, err := policy.ExpandPath(text, dir)
	*f.paths = append(*f.paths, policy.HostPath{Path: path})
	return err
}
