package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessions"
)

func newLogVerifyCommand() *cobra.Command {
	var choice sessionChoice
	var options sessions.VerifyOptions
	cmd := &cobra.Command{
		Use:   "verify [flags] [FILE]",
		Short: "Check that a log is as it was written",
		Long: `Check a log's hashes and signatures, and name the first record that was changed,
removed or reordered. Without FILE it checks one session's log. With FILE, or - for
standard input, it checks every session in it, and reads FILE.1, FILE.2 and so on first.
The exit status is 0 if the log is verified, 1 if it is not, and 2 if it could not be checked.`,
		Example: `  sandboxfs log verify
  sandboxfs log verify --key signing.pub collected.jsonl`,
		Args: wantArgs(0, 1, "one FILE at most, and finds its rotated parts itself"),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.ID = choice.id
			options.Root = choice.root
			if len(args) > 0 {
				options.File = args[0]
				if options.File == "" {
					return usageError(cmd, errors.New("FILE is empty"))
				}
				if cmd.Flags().Changed("root") {
					return usageError(cmd, errors.New("give FILE or --root, not both"))
				}
			}
			found, err := sessions.Verify(options)
			if err != nil {
				return err
			}
			return showVerification(found)
		},
	}
	choice.addFlags(cmd)
	cmd.Flags().Var(nonEmpty{&options.Key, "FILE"}, "key", "the public key of the machine that wrote the log (default: signing.pub in the state directory)")
	return cmd
}

func showVerification(found *sessions.Verification) error {
	outcomes, err := found.Outcomes()
	if err != nil {
		return err
	}
	out := newOutput()
	var status error
	for _, o := range outcomes {
		subject := "the log"
		answer := out.paint(green, "verified")
		if o.Session != "" {
			subject = "session " + quote.Name(o.Session)
		}
		if !o.Verified {
			answer = out.paint(red, "not verified")
			status = statusNo
		}
		out.line("%s: %s: %s", subject, answer, o.Summary)
		for _, note := range o.Notes {
			out.line("  %s", note)
		}
	}
	if found.Torn.Count > 0 {
		out.line("%s: a torn line was left out, such as a full disk or a killed server leaves (%d in all)", found.Torn.First, found.Torn.Count)
	}
	return cmp.Or(out.flush(), status)
}
