package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/quote"
	"github.com/sandboxfs/sandboxfs/internal/session"
	"github.com/sandboxfs/sandboxfs/internal/state"
)

func newLogCommand() *cobra.Command {
	var choice sessionChoice
	var asJSON, deniedOnly, follow, signed bool
	cmd := &cobra.Command{
		Use:   "log [flags]",
		Short: "Show a session's refusals and changes",
		Example: `  sandboxfs log
  sandboxfs log --follow --denied
  sandboxfs log --denied --json --session nightly
  sandboxfs log --signed > receipts.jsonl`,
		Args: wantArgs(0, 0, "no arguments, or the command verify"),
		RunE: func(*cobra.Command, []string) error {
			s, err := choice.find()
			if err != nil {
				return err
			}
			out := newOutput()
			show := func(r *audit.Record, _ []byte) error {
				switch {
				case deniedOnly && (r.Verdict == "allow" || r.Event != ""):
				case asJSON:
					out.json(r)
				default:
					out.record(r)
				}
				return nil
			}
			var damaged int
			switch {
			case signed:
				// A line that sandboxfs wrote is printable, so quoting changes only a forged one.
				damaged, err = session.ReadChain(s, func(raw []byte) { out.line("%s", quote.Line(string(raw))) })
			case follow:
				damaged, err = session.FollowLog(s, show, out.flush)
			default:
				damaged, err = session.ReadLog(s, show)
			}
			warnOfDamage(s, damaged)
			return cmp.Or(out.flush(), err)
		},
	}
	choice.addFlags(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON record a line")
	cmd.Flags().BoolVar(&deniedOnly, "denied", false, "show only refusals")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing records until the session ends")
	cmd.Flags().BoolVar(&signed, "signed", false, "print JSON with the hashes and seals that 'log verify' needs")
	cmd.MarkFlagsMutuallyExclusive("signed", "denied")
	cmd.MarkFlagsMutuallyExclusive("signed", "follow")
	cmd.AddCommand(newLogVerifyCommand())
	return cmd
}

func warnOfDamage(s state.Session, lines int) {
	if lines > 0 {
		warn(fmt.Sprintf("damaged lines were left out of %s: %d", quote.Single(string(s.Log)), lines))
	}
}
