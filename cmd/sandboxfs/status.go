package main

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessions"
)

func newStatusCommand() *cobra.Command {
	var choice sessionChoice
	var all, asJSON bool
	cmd := &cobra.Command{
		Use:   "status [flags]",
		Short: "Show live and past sessions",
		Long: `Show a session: whether it is live, ended or crashed, its policy, how many refusals
and changes it has had, the space that its history takes, and its checkpoints.
Without flags it is the working directory's newest.`,
		Example: `  sandboxfs status
  sandboxfs status --all
  sandboxfs status --session nightly --json`,
		Args: wantArgs(0, 0, "no arguments"),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			chosen := make([]sessionstore.Session, 1)
			switch {
			case !all:
				chosen[0], err = choice.find()
			case cmd.Flags().Changed("root"):
				chosen, err = sessions.All(choice.root)
			default:
				chosen, err = sessions.All("")
			}
			if err != nil {
				return err
			}
			return printStatuses(chosen, all, asJSON)
		},
	}
	choice.addFlags(cmd)
	cmd.Flags().BoolVar(&all, "all", false, "list every session, or with --root all of that directory's")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	cmd.MarkFlagsMutuallyExclusive("session", "all")
	return cmd
}

func printStatuses(chosen []sessionstore.Session, asTable, asJSON bool) error {
	statuses, err := sessions.Statuses(chosen...)
	if err != nil {
		return err
	}
	out := newOutput()
	switch {
	case len(statuses) == 0:
		warn("there are no sessions yet; start one with 'sandboxfs run' or 'sandboxfs mount'")
	case asJSON:
		for _, s := range statuses {
			out.json(s)
		}
	case asTable:
		out.statusTable(statuses)
	default:
		out.status(statuses[0])
	}
	return out.flush()
}

func (o *output) status(s sessions.Status) {
	var rows [][]cell
	add := func(name string, value cell) {
		if value.text != "" {
			rows = append(rows, []cell{{name, faint}, value})
		}
	}
	refusals, changes := countCells(s)
	for _, held := range s.Held[:min(len(s.Held), listedSteps)] {
		add("held", cell{quote.Name(string(held.Path)), yellow})
	}
	if more := len(s.Held) - listedSteps; more > 0 {
		add("held", cell{fmt.Sprintf("and %d more", more), yellow})
	}
	add("session", cell{quote.Name(s.ID), bold})
	add("state", stateCell(s))
	add("root", nameCell(s.Root))
	add("mountpoint", nameCell(s.Mountpoint))
	add("started", timeCell(&s.Started))
	add("ended", timeCell(s.Ended))
	add("policy", nameCell(cmp.Or(s.PolicyName, quote.Text(s.Policy))))
	add("log", nameCell(cmp.Or(s.LogError, s.Log)))
	add("refusals", refusals)
	add("changes", changes)
	add("undoes", nameCell(quote.Text(s.Undoes)))
	add("resolves", nameCell(quote.Text(s.Resolves)))
	add("history", historyCell(s))
	for _, c := range s.Checkpoints {
		add("checkpoint", cell{text: c.Describe()})
	}
	o.table(rows)
}

func (o *output) statusTable(statuses []sessions.Status) {
	rows := [][]cell{{{"session", bold}, {"state", bold}, {"started", bold}, {"refusals", bold}, {"changes", bold}, {"history", bold}, {"root", bold}}}
	for _, s := range statuses {
		refusals, changes := countCells(s)
		where := nameCell(s.Root)
		if s.Mountpoint != "" {
			where.text += " at " + quote.Name(string(s.Mountpoint))
		}
		if s.Undoes != "" {
			where.text += ", undoing " + quote.Name(s.Undoes)
		}
		if s.Resolves != "" {
			where.text += ", by " + quote.Name(s.Resolves)
		}
		rows = append(rows, []cell{{text: quote.Name(s.ID)}, stateCell(s), timeCell(&s.Started), refusals, changes, historyCell(s), where})
	}
	o.table(rows)
}

func nameCell(name quote.Text) cell { return cell{text: quote.Name(string(name))} }

func timeCell(t *time.Time) cell {
	if t == nil {
		return cell{}
	}
	return cell{text: t.Local().Format(time.DateTime)}
}

func stateCell(s sessions.Status) cell {
	c := cell{s.State, map[string]style{"live": green, "crashed": red}[s.State]}
	if s.AuditOnly {
		c.text += ", audit-only"
	}
	return c
}

func historyCell(s sessions.Status) cell {
	if s.HistoryBytes == 0 && s.History != "" && s.History != sessionstore.HistoryBegun {
		return cell{text: quote.Name(s.History)}
	}
	return cell{text: strictyaml.SizeText(s.HistoryBytes)}
}

func countCells(s sessions.Status) (refusals, changes cell) {
	if s.Counts == nil {
		return cell{text: "?"}, cell{text: "?"}
	}
	refusals.text = strconv.Itoa(s.Refusals)
	changes.text = strconv.Itoa(s.Changes)
	if s.NotEnforced > 0 {
		refusals.text += fmt.Sprintf(" (+%d not enforced)", s.NotEnforced)
	}
	return refusals, changes
}
