package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sandboxfs/sandboxfs/internal/hook"
)

func newHookCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hook",
		Short: "Tell an agent's harness what was refused during a tool call",
		Long: `Read an event of Claude Code, Codex or Gemini CLI on standard input. After a tool
call, reply with the refusals since the last such event. If there were none, or
outside a sandbox, print nothing. 'sandboxfs init --agent' installs the hook.

The status of an error is 1, since 2 tells a harness to block the call.`,
		Example: `  echo '{"hook_event_name":"PostToolUse"}' | sandboxfs hook`,
		Args: func(cmd *cobra.Command, args []string) error {
			return withoutBlocking(wantArgs(0, 0, "no arguments")(cmd, args))
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return withoutBlocking(answerHook(cmd)) },
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return withoutBlocking(usageError(cmd, err)) })
	return cmd
}

func answerHook(cmd *cobra.Command) error {
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return usageError(cmd, errors.New("hook takes a harness's event on standard input"))
	}
	reply, err := hook.Answer(os.Stdin)
	if reply == nil {
		return err
	}
	out := newOutput()
	out.json(reply)
	return out.flush()
}

// withoutBlocking avoids status 2, with which a harness stops the call or hides its result from the agent.
func withoutBlocking(err error) error {
	if err == nil {
		return nil
	}
	warn(err.Error())
	return statusNo
}
