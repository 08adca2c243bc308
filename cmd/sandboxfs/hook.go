package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sandboxfs/sandboxfs/internal/hook"
	"github.com/sandboxfs/sandboxfs/internal/inspect/client"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/session/sandbox"
)

func newHookCommand() *cobra.Command {
	var spec sandbox.PolicySpec
	cmd := &cobra.Command{
		Use:   "hook [flags]",
		Short: "Judge an agent's tool call before it runs, and report refusals after it",
		Long: `Read an event of Claude Code, Codex, Gemini CLI or opencode on standard input.
Before a tool call, reply with deny or ask. After one, reply with the refusals
since the last such event, and with any path that the sandbox keeps out of reach.
With nothing to say, or outside a sandbox, print nothing.
'sandboxfs run' turns the hook on for these agents, and 'sandboxfs init --agent'
adds it to a project. It is a tripwire: the mount is the boundary.

With a flag, judge the call by that policy, with no session and no log.

The status of an error is 2, which has a harness block the call. After a call it is 1.`,
		Example: `  echo '{"hook_event_name":"PostToolUse"}' | sandboxfs hook
  echo '{"hook_event_name":"PreToolUse","tool_name":"Read","tool_input":{"file_path":".env"}}' | sandboxfs hook --policy default`,
		Args: wantArgs(0, 0, "no arguments"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if term.IsTerminal(int(os.Stdin.Fd())) {
				return usageError(cmd, errors.New("hook takes a harness's event on standard input"))
			}
			if cmd.Flags().NFlag() == 0 {
				return answerHook(nil)
			}
			return answerHook(func(r query.Request) (query.Reply, error) { return client.TryCall(spec, warn, r) })
		},
	}
	addRootFlag(cmd, &spec.Root, "the directory to try a call against")
	addPolicyFlags(cmd, &spec)
	return cmd
}

// answerHook replies to the event on standard input. If try is not nil, it judges the call in place of the live session.
func answerHook(try hook.Ask) error {
	reply, err := hook.Answer(os.Stdin, try)
	if err != nil && !errors.Is(err, hook.ErrBlocked) {
		// With status 2 a harness would hide the tool's result from the agent.
		warn(err.Error())
		return statusNo
	}
	if reply == nil {
		return err
	}
	out := newOutput()
	out.json(reply)
	return out.flush()
}
