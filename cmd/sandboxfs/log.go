package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessionlog"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessions"
)

func newLogCommand() *cobra.Command {
	var choice sessionChoice
	var asJSON, deniedOnly, follow, signed, all bool
	cmd := &cobra.Command{
		Use:   "log [flags] [PATH...]",
		Short: "Show a session's refusals and changes",
		Long: `Show a session's refusals and changes, or those at or beneath each PATH. What was
allowed in .git or in ignored paths is folded into a line for each folder.`,
		Example: `  sandboxfs log
  sandboxfs log --follow --denied
  sandboxfs log --denied --json --session nightly
  sandboxfs log --signed > receipts.jsonl`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if signed && len(paths) > 0 {
				return usageError(cmd, errors.New("--signed prints the whole log, and takes no path"))
			}
			s, err := choice.find()
			if err != nil {
				return err
			}
			filter, err := newRecordFilter(s, paths)
			if err != nil {
				return err
			}
			if all || asJSON {
				filter.folds = nil
			}
			out := newOutput()
			printer := &recordPrinter{out: out, filter: filter, asJSON: asJSON}
			show := func(r *audit.Record, _ []byte) error {
				isRefusal := r.Verdict != audit.Allow && r.Event == ""
				if !deniedOnly || isRefusal {
					printer.print(r)
				}
				return nil
			}
			var damaged int
			switch {
			case signed:
				// A line that sandboxfs wrote is printable, so quoting changes only a forged one.
				damaged, err = sessions.ReadChain(s, func(raw []byte) { out.line("%s", quote.Line(string(raw))) })
			case follow:
				damaged, err = sessions.FollowLog(s, show, printer.idle)
			default:
				damaged, err = sessionlog.Read(s, show)
			}
			warnOfDamage(s, damaged)
			return cmp.Or(printer.finish(), err, filter.checkPaths(cmd))
		},
	}
	choice.addFlags(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON record a line")
	cmd.Flags().BoolVar(&all, "all", false, "show the records of ignored paths and .git one by one, as naming such a path does")
	cmd.Flags().BoolVar(&deniedOnly, "denied", false, "show only refusals")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing records until the session ends")
	cmd.Flags().BoolVar(&signed, "signed", false, "print JSON with the hashes and seals that 'log verify' needs")
	cmd.MarkFlagsMutuallyExclusive("signed", "denied")
	cmd.MarkFlagsMutuallyExclusive("signed", "follow")
	cmd.AddCommand(newLogVerifyCommand())
	return cmd
}

func warnOfDamage(s sessionstore.Session, lines int) {
	if lines > 0 {
		warn(fmt.Sprintf("damaged lines were left out of %s: %d", quote.Single(string(s.Log)), lines))
	}
}
