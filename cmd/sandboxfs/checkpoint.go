package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessions"
)

func newCheckpointCommand() *cobra.Command {
	var choice sessionChoice
	cmd := &cobra.Command{
		Use:   "checkpoint [flags] [NAME]",
		Short: "Mark a moment in a live session, for diff and undo to go back to",
		Long: `Mark this moment in a live session. 'diff --since NAME' and 'undo --since NAME' then
cover only what follows it. Without a name, a checkpoint is known by its number.

It works inside the sandbox too, and the hook makes one at each prompt. Nothing removes one.`,
		Example: `  sandboxfs checkpoint before-refactor
  sandboxfs undo --since before-refactor`,
		Args: wantArgs(0, 1, "at most one name"),
		RunE: func(cmd *cobra.Command, args []string) error {
			name := cmp.Or(args...)
			made, isInside, err := sessions.CheckpointInside(name, choice.isNamed(cmd))
			if !isInside {
				made, err = sessions.Checkpoint(choice.id, choice.root, name)
			}
			if err != nil {
				return err
			}
			out := newOutput()
			out.line("checkpoint %s; to go back to it: sandboxfs undo --since %[1]s", quote.Name(made.Name))
			return out.flush()
		},
	}
	choice.addFlags(cmd)
	return cmd
}
