package main

import (
	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessions"
)

func newReloadCommand() *cobra.Command {
	var choice sessionChoice
	cmd := &cobra.Command{
		Use:   "reload [flags]",
		Short: "Have a live session read its policy again",
		Long: `Swap a live session's policy for what its files say now. It returns once the
next operation is sure to meet the new policy. A bad policy leaves the old one in
force. Files that are open keep their rights, and are listed.`,
		Example: `  sandboxfs policy reload
  sandboxfs policy reload --root /mnt/project`,
		Args: wantArgs(0, 0, "no arguments"),
		RunE: func(*cobra.Command, []string) error {
			s, err := choice.findLive()
			if err != nil {
				return err
			}
			reply, err := sessions.Reload(s)
			if err != nil {
				return err
			}
			out := newOutput()
			for _, line := range reply.Lines() {
				out.line("%s", line)
			}
			return out.flush()
		},
	}
	choice.addFlags(cmd)
	return cmd
}
