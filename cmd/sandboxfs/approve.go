package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessions"
)

const aboutRequests = `Without ID, list the open requests. Without --session or --root, they are those of
all your live sessions. The status is 1 if there is no such request, or none to list.`

func newApproveCommand() *cobra.Command {
	return answerCommand(approval.Answer{Yes: true}, &cobra.Command{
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
	return answerCommand(approval.Answer{Yes: false}, &cobra.Command{
		Use:   "reject [flags] [ID]",
		Short: "Say no to a request",
		Long:  "Refuse an operation that a rule asks about.\n\n" + aboutRequests,
		Example: `  sandboxfs reject k3m7qa
  sandboxfs reject --always k3m7qa`,
	})
}

// answerCommand adds the flags and the action that approve and reject share. The --always flag sets a.Always.
func answerCommand(a approval.Answer, cmd *cobra.Command) *cobra.Command {
	var choice sessionChoice
	var asJSON bool
	cmd.Args = wantArgs(0, 1, "at most one id")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if a.Always && len(args) == 0 {
			return usageError(cmd, errors.New("--always needs a request's id"))
		}
		live, err := sessions.Live()
		if choice.isNamed(cmd) {
			live = make([]sessionstore.Session, 1)
			live[0], err = choice.findLive()
		}
		if err != nil {
			return err
		}
		if len(args) == 0 {
			return listRequests(live, asJSON)
		}
		return answer(live, args[0], a, asJSON)
	}
	choice.addFlags(cmd)
	cmd.Flags().BoolVar(&a.Always, "always", false, "give the same answer whenever that rule asks, for the rest of the session")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON record a line")
	return cmd
}

func answer(live []sessionstore.Session, id string, a approval.Answer, asJSON bool) error {
	s, err := sessions.Asked(live, id)
	if errors.Is(err, approval.ErrUnknown) {
		warn(err.Error())
		return statusNo
	}
	if err != nil {
		return err
	}
	record, err := sessions.Answer(s, id, a.Yes, a.Always)
	if err != nil {
		return err
	}
	out := newOutput()
	record.Session = s.ID
	record.Event = a.Event()
	if asJSON {
		out.json(record)
		return out.flush()
	}
	verb := "rejected"
	if a.Yes {
		verb = "approved"
	}
	extent := ""
	if a.Always {
		extent = ", and whatever else that rule asks about"
	}
	out.line("%s %s in %s%s", verb, subjectOf(&record), quote.Name(string(s.Root)), extent)
	return out.flush()
}

func listRequests(live []sessionstore.Session, asJSON bool) error {
	out := newOutput()
	listed := 0
	var sessionErrs error
	for _, s := range live {
		open, err := sessions.Pending(s)
		sessionErrs = errors.Join(sessionErrs, err)
		for _, r := range open {
			if asJSON {
				out.json(r.Record)
			} else {
				out.separate(listed)
				out.line("%s  %s in %s", out.paint(bold, quote.Name(r.Record.Request)), subjectOf(&r.Record), quote.Name(string(s.Root)))
				for _, line := range append(requestDetails(&r.Record), out.hunkLines(string(r.Diff))...) {
					out.line("%s", line)
				}
			}
			listed++
		}
	}
	if listed == 0 && sessionErrs == nil {
		warn("no request is open")
		return statusNo
	}
	return errors.Join(out.flush(), sessionErrs)
}

func subjectOf(r *audit.Record) string {
	if r.To != "" {
		return quote.Line(r.Subject() + " to " + quote.Single(string(r.To)))
	}
	return quote.Line(r.Subject())
}

// requestDetails returns the lines that show a request's process, rule and reason.
func requestDetails(r *audit.Record) []string {
	process := "out of sight"
	rule := "the default"
	if r.PID != 0 {
		process = fmt.Sprintf("%s, pid %d", quote.Name(string(r.Command)), r.PID)
	}
	if r.Rule != "" {
		rule = quote.Name(strings.TrimPrefix(string(r.Rule), "sandbox/"))
	} else if r.Guard != guard.RulesName {
		rule = "the guard " + quote.Name(r.Guard)
	}
	if r.Source != "" {
		rule += " (" + quote.Name(string(r.Source)) + ")"
	}
	return []string{"  process  " + process, "  rule     " + rule, "  reason   " + quote.Line(string(r.Reason))}
}
