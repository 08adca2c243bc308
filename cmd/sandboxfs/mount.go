package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/session"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

func completeFolders(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

func newMountCommand() *cobra.Command {
	var options session.MountOptions
	cmd := &cobra.Command{
		Use:   "mount [flags] DIR MOUNTPOINT",
		Short: "Show a directory at a mountpoint, under the policy",
		Long: `Serve DIR at MOUNTPOINT until it is unmounted, or until SIGINT or SIGTERM. SIGHUP
reloads the policy. MOUNTPOINT may be DIR itself, or /dev/fd/N from a privileged helper.

The mount protects DIR only from programs that cannot reach DIR itself, such as
those in a container that is given the mountpoint.`,
		Example: `  sandboxfs mount --policy policy.yaml ~/project /mnt/project
  sudo sandboxfs mount --detach --allow-other --owner 1000:1000 ~/project /mnt/project`,
		Args:              wantArgs(2, 2, "a directory and a mountpoint"),
		ValidArgsFunction: completeFolders,
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "" {
				return usageError(cmd, errors.New("the directory's name is empty"))
			}
			options.Root = args[0]
			options.Mountpoint = args[1]
			err := session.Mount(options)
			if errors.Is(err, session.ErrReported) {
				return exitStatus(statusFailed)
			}
			return err
		},
	}
	addSessionFlags(cmd, &options.Options)
	flags := cmd.Flags()
	flags.Lookup("log").Usage = "append records to this file, or with - write them to standard output (default: a file in the state directory)"
	flags.BoolVar(&options.Detach, "detach", false, "serve in the background, and print the session's id once the mount answers")
	flags.BoolVar(&options.Mkdir, "mkdir", false, "make the mountpoint if it does not exist")
	flags.BoolVar(&options.AllowOther, "allow-other", false, "let other users in, as a container's usually are")
	flags.Var(parsed[*vfs.Owner]{&options.Owner, "UID:GID", parseOwner}, "owner", "show every file as theirs; on the host, new files belong to DIR's owner")
	flags.Var(nonEmpty{&options.Listen, "ADDR"}, "listen", "serve /metrics and /readyz there, such as 127.0.0.1:9400")
	flags.Var(parsed[int64]{&options.Rotation.MaxSize, "SIZE", strictyaml.ParseSize}, "log-max-size",
		"set the log aside as FILE.1, FILE.2 and so on when it reaches this size")
	flags.IntVar(&options.Rotation.Keep, "log-keep", 0, "keep only the newest `N` logs that were set aside (default: all)")
	return cmd
}

func parseOwner(text string) (*vfs.Owner, error) {
	user, group, _ := strings.Cut(text, ":")
	uid, uidErr := strconv.ParseUint(user, 10, 31)
	gid, gidErr := strconv.ParseUint(group, 10, 31)
	if uidErr != nil || gidErr != nil {
		return nil, errors.New("write two numbers, such as 1000:1000")
	}
	return &vfs.Owner{UID: uint32(uid), GID: uint32(gid)}, nil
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
