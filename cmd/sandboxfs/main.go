// Command sandboxfs shows a directory to an agent through a FUSE mount, and holds
// every file operation to a policy.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/session"
)

// version is set by the linker for a release.
var version string

const (
	// statusNo means that the command worked and its answer is negative, as when grep finds no match.
	statusNo     = exitStatus(1)
	statusFailed = 2
	// statusRunFailed is the status that env(1) uses for its own failures, so that it is not mistaken for the command's.
	statusRunFailed = 125
)

// exitStatus is an error that makes the program exit with that status, without printing a message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	session.InitMain()
	cmd, err := newRootCommand().ExecuteC()
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		os.Exit(int(status))
	}
	warn(err.Error())
	if cmd.Name() == "run" {
		os.Exit(statusRunFailed)
	}
	os.Exit(statusFailed)
}

func warn(message string) { fmt.Fprintln(os.Stderr, "sandboxfs:", quote.Line(message)) }

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "sandboxfs",
		Short: "Hold every file operation in a directory to a policy",
		Long: `sandboxfs shows a directory through a FUSE mount, and holds every file operation
of every program to a YAML policy. A refusal comes with its reason and a way forward.`,
		Example: `  sandboxfs run -- claude
  sandboxfs diff
  sandboxfs undo --last`,
		Version:       versionText(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetVersionTemplate("sandboxfs {{.Version}}\n")
	root.SetFlagErrorFunc(usageError)
	policy := newPolicyCommand()
	policy.AddCommand(newPolicyTestCommand(), newPolicyLearnCommand())
	addGroup(root, "Run", newRunCommand(), newHomeCommand(), newMountCommand(), newUnmountCommand())
	addGroup(root, "Review and undo", newDiffCommand(), newUndoCommand(), newAcceptCommand(), newDiscardCommand(),
		newCheckpointCommand(), newLogCommand(), newStatusCommand())
	addGroup(root, "Answer what a session asks", newWatchCommand(), newApproveCommand(), newRejectCommand())
	addGroup(root, "Write a policy", newInitCommand(), newInspectCommand(), policy, newTrustCommand())
	addGroup(root, "For agents, inside", newWhyCommand(), newGrepCommand(), newGlobCommand(), newHookCommand())
	addGroup(root, "Set up and maintain", newDoctorCommand(), newPruneCommand())
	addBuiltins(root)
	showSwitchesPlainly(root)
	return groupOnly(root)
}

func versionText() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}
