package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/session/config"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/prune"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessions"
)

func newPruneCommand() *cobra.Command {
	var options prune.Options
	var keep time.Duration
	cmd := &cobra.Command{
		Use:   "prune [flags]",
		Short: "Remove old histories, logs and cache layers",
		Long: `Remove the histories, logs and cache layers that have expired, and the oldest of
those that are over their size. Sessions do this by themselves as they start.

It never removes what a live session uses, a log that --log placed, or the private
home of a root that still exists.`,
		Example: `  sandboxfs prune --dry-run
  sandboxfs prune --keep 1h`,
		Args: wantArgs(0, 0, "no arguments"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			stateDir, err := sessions.StateDir()
			if err != nil {
				return err
			}
			own, err := config.Load()
			if err != nil {
				return err
			}
			options.Settings, err = prune.ReadSettings(own.Prune)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("keep") {
				options.Keep = keep
				options.KeepHistory = &keep
			}
			out := newOutput()
			var total int64
			options.Report = func(item prune.Item) {
				total += item.Size
				out.line("%-7s  %s: %s, %s", item.Kind, quote.Name(item.Name), strictyaml.SizeText(item.Size), item.Reason)
			}
			err = prune.Run(cmd.Context(), stateDir, options)
			verb := "removed"
			if options.DryRun {
				verb = "would remove"
			}
			out.line("%s %s", verb, strictyaml.SizeText(total))
			return cmp.Or(out.flush(), err)
		},
	}
	cmd.Flags().BoolVarP(&options.DryRun, "dry-run", "n", false, "list what would be removed, and remove nothing")
	cmd.Flags().Var(parsed[time.Duration]{&keep, "DURATION", parseKeep}, "keep",
		"keep things for this long, instead of what the settings say; 0 keeps only what is in use")
	return cmd
}

func parseKeep(text string) (time.Duration, error) {
	if text == "0" || text == "0s" {
		return 0, nil
	}
	return strictyaml.ParseDuration(text)
}
