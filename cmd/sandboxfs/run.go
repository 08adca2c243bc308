package main

import (
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/session"
	"github.com/sandboxfs/sandboxfs/policy"
)

func newRunCommand() *cobra.Command {
	var options session.RunOptions
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND...",
		Short: "Run a command, confined, with the directory under the policy",
		Long: `Run a command with the sandbox at the directory's own path. Of the rest of the
machine it sees the system's folders and the programs on PATH. Its home is a private
one that lasts between runs. Variables that look like credentials are withheld.
Public hosts can be reached, and are logged. The host's own services and private
networks need approval.

Claude Code, Codex, Gemini CLI and opencode get their settings and login, and
stand-ins for their API keys.

The status is the command's, 128+N for signal N, 124 after --timeout, 125 if the
sandbox could not be made, and 126 or 127 if the command could not be run or found.`,
		Example: `  sandboxfs run -- claude
  sandboxfs run --share ssh-agent --env NPM_TOKEN -- bash
  sandboxfs run --policy policy.yaml --scope src -- make test
  sandboxfs run --net none --writable ~/out --readable ~/data -- make
  sandboxfs run --timeout 30m --fail-on-deny --report report.json -- ./agent.sh`,
		Args: wantArgs(1, -1, "a command, after --"),
		RunE: func(_ *cobra.Command, argv []string) error {
			options.OfferHeld = offerHeld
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
	flags.Var(parsed[time.Duration]{&options.Timeout, "TIME", strictyaml.ParseDuration}, "timeout", "end every process inside after this long, such as 30m")
	flags.BoolVar(&options.FailOnDeny, "fail-on-deny", false, "exit with 1 if the command succeeds, but was refused something or left a change held")
	flags.Var(nonEmpty{&options.Report, "FILE"}, "report", "write how the command ended, its refusals and its changes there, as JSON")
	flags.BoolVarP(&options.Quiet, "quiet", "q", false, "leave out the notices at the start, and the summary at the end")
	flags.Var(hostPaths{&options.Jail.Writable}, "writable", "let the command change this path outside the root (repeatable)")
	flags.Var(hostPaths{&options.Jail.Readable}, "readable", "show this path outside the root, read-only (repeatable)")
	flags.Var(hostPaths{&options.Jail.Hide}, "hide", "hide this path outside the root (repeatable)")
	flags.Var(hostPaths{&options.Jail.Devices}, "device", "add this device, or folder of devices, such as a GPU (repeatable)")
	flags.Var(parsedList{&options.Jail.Share, "ssh-agent|gpg-agent", policy.ParseShare}, "share", "let the command sign and push through this agent (repeatable)")
	flags.Var(parsedList{&options.Jail.Env, "NAME", policy.ParseVariable}, "env", "pass this variable although it looks like a credential (repeatable)")
	flags.Var(nonEmpty{&options.Profile, "NAME"}, "profile", "treat the command as this agent, or as none (default: by the command's name)")
	flags.Var(parsed[string]{&options.Net, "host|none", parseNetwork}, "net", "give the command the host's network, unjudged, or only a loopback")
	return cmd
}

func parseNetwork(text string) (string, error) {
	return strictyaml.Choose("network", text, []string{"host", "none"})
}

// parsedList is a repeatable flag whose values are checked by a parse function.
type parsedList struct {
	values *[]string
	kind   string
	parse  func(string) (string, error)
}

func (parsedList) String() string { return "" }
func (f parsedList) Type() string { return f.kind }

func (f parsedList) Set(text string) error {
	word, err := f.parse(text)
	*f.values = append(*f.values, word)
	return err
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
