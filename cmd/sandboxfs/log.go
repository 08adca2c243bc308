package main

import (
	"cmp"
	"fmt"
	"time"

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
				case deniedOnly && r.Verdict == "allow":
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
	cmd.Flags().BoolVar(&deniedOnly, "denied", false, "leave out what was allowed")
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

func (o *output) record(r *audit.Record) {
	what := quote.Name(string(r.Path))
	if r.To != "" {
		what += " -> " + quote.Name(string(r.To))
	}
	if r.Command != "" {
		what += o.paint(faint, fmt.Sprintf("  (%s, pid %d)", quote.Name(string(r.Command)), r.PID))
	}
	if r.Reason != "" {
		what += "  " + quote.Line(string(r.Reason))
	}
	for _, f := range r.Evidence.Findings() {
		if f.Verdict == "signal" {
			what += "  " + o.paint(yellow, signalText(f))
		}
	}
	if r.Count > 0 {
		what += fmt.Sprintf("  [%d more]", r.Count)
	}
	if r.Enforced != nil && !*r.Enforced {
		what += "  [not enforced]"
	}
	verdict := verdictCell(r.Verdict)
	o.line("%s  %s  %-8s %s", r.Time.Local().Format(time.TimeOnly), o.paint(verdict.style, fmt.Sprintf("%-5s", verdict.text)), quote.Name(r.Op), what)
}

func signalText(f audit.Finding) string {
	kind := f.Verdict
	if f.Severity != "" {
		kind += ", " + f.Severity
	}
	return quote.Line(fmt.Sprintf("[%s: %s: %s]", kind, f.Guard, f.Details))
}
