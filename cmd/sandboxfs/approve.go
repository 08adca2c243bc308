package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessions"
)

const aboutRequests = `Without ID, list the open requests. Without --session or --root, they are those of
all your live sessions. The status is 1 if there is no such request, or none to list.`

func newApproveCommand() *cobra.Command {
	return answerCommand(true, &cobra.Command{
		Use:   "approve [flags] [ID]",
		Short: "Say yes to a request",
		Long: `Let an operation that a rule asks about go ahead, once. If it has already been
refused, its next attempt does.

` + aboutRequests,
		Example: `  sandboxfs approve
  sandboxfs approve k3m7qa
  sandboxfs approve --always k3m7qa`,
	})
}

func newRejectCommand() *cobra.Command {
	return answerCommand(false, &cobra.Command{
		Use:   "reject [flags] [ID]",
		Short: "Say no to a request",
		Long:  "Refuse an operation that a rule asks about.\n\n" + aboutRequests,
		Example: `  sandboxfs reject k3m7qa
  sandboxfs reject --always k3m7qa`,
	})
}

func answerCommand(yes bool, cmd *cobra.Command) *cobra.Command {
	var choice sessionChoice
	var always, asJSON bool
	cmd.Args = wantArgs(0, 1, "at most one id")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if always && len(args) == 0 {
			return usageError(cmd, errors.New("--always needs a request's id"))
		}
		live, err := sessions.Live()
		if cmd.Flags().Changed("session") || cmd.Flags().Changed("root") {
			live = make([]sessionstore.Session, 1)
			live[0], err = choice.findLive()
		}
		if err != nil {
			return err
		} else if len(args) == 0 {
			return listRequests(live, asJSON)
		}
		return answer(live, args[0], approval.Answer{Yes: yes, Always: always}, asJSON)
	}
	choice.addFlags(cmd)
	cmd.Flags().BoolVar(&always, "always", false, "give the same answer whenever that rule asks, for the rest of the session")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON record a line")
	return cmd
}

func answer(live []sessionstore.Session, id string, a approval.Answer, asJSON bool) error {
	s, err := sessions.Asked(live, id)
	if errors.Is(err, approval.ErrUnknown) {
		warn(err.Error())
		return statusNo
	} else if err != nil {
		return err
	}
	record, err := sessions.Answer(s, id, a.Yes, a.Always)
	if err != nil {
		return err
	}
	out := newOutput()
	if record.Session, record.Event = s.ID, a.Event(); asJSON {
		out.json(record)
	} else {
		extent := map[bool]string{true: ", and whatever else that rule asks about"}[a.Always]
		out.line("%s %s in %s%s", map[bool]string{true: "approved", false: "rejected"}[a.Yes], subjectOf(&record), quote.Name(string(s.Root)), extent)
	}
	return out.flush()
}

func listRequests(live []sessionstore.Session, asJSON bool) error {
	out, listed := newOutput(), 0
	var unreached error
	for _, s := range live {
		open, err := sessions.Pending(s)
		unreached = errors.Join(unreached, err)
		for _, r := range open {
			if asJSON {
				out.json(r.Record)
			} else {
				out.separate(listed)
				out.line("%s  %s in %s", out.paint(bold, quote.Name(r.Record.Request)), subjectOf(&r.Record), quote.Name(string(s.Root)))
				for _, line := range particulars(&r.Record) {
					out.line("%s", line)
				}
			}
			listed++
		}
	}
	if listed == 0 && unreached == nil {
		warn("no request is open")
		return statusNo
	}
	return errors.Join(out.flush(), unreached)
}

func subjectOf(r *audit.Record) string {
	if r.To != "" {
		return quote.Line(r.Subject() + " to " + quote.Single(string(r.To)))
	}
	return quote.Line(r.Subject())
}

// particulars are what a person needs to know of a request, besides its subject.
func particulars(r *audit.Record) []string {
	process, rule := "out of sight", "the default"
	if r.PID != 0 {
		process = fmt.Sprintf("%s, pid %d", quote.Name(string(r.Command)), r.PID)
	}
	if r.Rule != "" {
		rule = quote.Name(string(r.Rule))
	} else if r.Guard != "rules" {
		rule = "the guard " + quote.Name(r.Guard)
	}
	if r.Source != "" {
		rule += " (" + quote.Name(string(r.Source)) + ")"
	}
	return []string{"  process  " + process, "  rule     " + rule, "  reason   " + quote.Line(string(r.Reason))}
}
