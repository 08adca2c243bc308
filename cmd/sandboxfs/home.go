package main

import (
	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessions"
)

func newHomeCommand() *cobra.Command {
	var root string
	var reset bool
	cmd := &cobra.Command{
		Use:   "home [flags]",
		Short: "Print the folder that run shows as the home, or empty it",
		Long: `Print the folder that commands under run have as $HOME for this root. It lasts
between runs, and nothing in it reaches your own home.

--reset empties it, with all that agents and package managers have stored for this
root. That includes the conversations that took place inside, and cannot be undone.`,
		Example: `  ls -A "$(sandboxfs home)"
  sandboxfs home --reset`,
		Args: wantArgs(0, 0, "no arguments; name a directory with --root"),
		RunE: func(*cobra.Command, []string) error {
			store, err := sessions.FindHome(root)
			if err != nil {
				return err
			}
			if reset {
				return store.Reset()
			}
			if err := store.Create(); err != nil {
				return err
			}
			out := newOutput()
			out.line("%s", quote.Name(store.Home()))
			return out.flush()
		},
	}
	addRootFlag(cmd, &root, "the directory whose home it is")
	cmd.Flags().BoolVar(&reset, "reset", false, "empty the home")
	return cmd
}
