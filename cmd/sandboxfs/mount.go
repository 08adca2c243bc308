package main

import (
	"fmt"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/quote"
	"github.com/sandboxfs/sandboxfs/internal/session"
	"github.com/sandboxfs/sandboxfs/internal/state"
)

func completeFolders(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

func newMountCommand() *cobra.Command {
	var options session.Options
	cmd := &cobra.Command{
		Use:   "mount [flags] DIR MOUNTPOINT",
		Short: "Show a directory at a mountpoint, under the policy",
		Long: `Serve DIR at MOUNTPOINT until it is unmounted, or until SIGINT or SIGTERM.
The mount protects DIR only from programs that cannot reach DIR itself, such as
those in a container that is given the mountpoint.`,
		Example:           `  sandboxfs mount --policy policy.yaml ~/project /mnt/project`,
		Args:              wantArgs(2, 2, "a directory and a mountpoint"),
		ValidArgsFunction: completeFolders,
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Root = args[0]
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			// A reader of standard error that goes away must not take the mount with it.
			signal.Ignore(syscall.SIGPIPE)
			return session.Mount(ctx, options, args[1], func(s state.Session) {
				warn(fmt.Sprintf("serving %s at %s as session %s", quote.Single(string(s.Root)), quote.Single(string(s.Mountpoint)), s.ID))
			})
		},
	}
	addSessionFlags(cmd, &options)
	return cmd
}

func newUnmountCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "unmount MOUNTPOINT",
		Aliases:           []string{"umount"},
		Short:             "Unmount a sandbox, and end its session",
		Example:           `  sandboxfs unmount /mnt/project`,
		Args:              wantArgs(1, 1, "a mountpoint"),
		ValidArgsFunction: completeFolders,
		RunE:              func(_ *cobra.Command, args []string) error { return session.Unmount(args[0]) },
	}
}
