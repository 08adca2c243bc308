package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/quote"
	"github.com/sandboxfs/sandboxfs/internal/session"
)

// listedSteps is how many of the paths to be changed are named, short of --dry-run.
const listedSteps = 40

func newUndoCommand() *cobra.Command {
	var choice sessionChoice
	options := session.UndoOptions{Warn: warn}
	cmd := &cobra.Command{
		Use:   "undo [flags] [PATH...]",
		Short: "Take a session's changes back",
		Long: `Put the paths that a session changed back as they were before it: content, modes,
times, links and folders. A path that someone else has changed since is left alone and
named, and the status is then 1. An undo can be run again, and can itself be undone.`,
		Example: `  sandboxfs undo --dry-run
  sandboxfs undo
  sandboxfs undo --session nightly src/main.go`,
		RunE: func(_ *cobra.Command, paths []string) error {
			s, err := choice.find()
			if err != nil {
				return err
			}
			out, meter := newOutput(), newMeter()
			var planned []history.Step
			options.Paths, options.Progress = paths, meter.show
			options.Planned = func(steps []history.Step) {
				planned = steps
				out.plan(steps, options.DryRun)
			}
			done, err := session.Undo(s, options)
			meter.clear()
			if err != nil {
				return err
			}
			return out.outcome(s.ID, planned, done, options.DryRun)
		},
	}
	choice.addFlags(cmd)
	cmd.Flags().BoolVarP(&options.DryRun, "dry-run", "n", false, "list what would be done, and change nothing")
	cmd.Flags().BoolVarP(&options.Force, "force", "f", false, "also undo what someone else has changed since, or what is too large to keep for a redo")
	return cmd
}

func (o *output) plan(steps []history.Step, all bool) {
	changes := 0
	for _, step := range steps {
		if step.Action == "" {
			continue
		} else if changes++; all || changes <= listedSteps {
			o.step(step)
		}
	}
	if !all && changes > listedSteps {
		o.line("and %d more", changes-listedSteps)
	}
	for _, step := range steps {
		if step.Action == "" {
			o.step(step)
		}
	}
	_ = o.w.Flush() // a writer keeps its error for the last flush
}

func (o *output) step(s history.Step) {
	name := s.Path
	if s.IsDir {
		name += "/"
	}
	if s.Action == "" {
		o.line("%s    %s: %s", o.paint(yellow, "leave"), quote.Name(name), quote.Line(s.Reason))
		return
	}
	o.line("%s  %s", o.paint(map[string]style{"restore": green, "remove": red}[s.Action], fmt.Sprintf("%-7s", s.Action)), quote.Name(name))
}

// outcome names the paths that turned out otherwise than planned, and sums up.
func (o *output) outcome(id string, planned []history.Step, done session.Undone, dryRun bool) error {
	foreseen, counts := map[history.Step]bool{}, map[string]int{}
	for _, step := range planned {
		foreseen[step] = true
	}
	for _, step := range done.Steps {
		if counts[step.Action]++; !foreseen[step] {
			o.step(step)
		}
	}
	format := "restored %s, removed %d, left %d alone"
	if dryRun {
		format = "would restore %s, remove %d, leave %d alone"
	}
	if len(done.Steps) == 0 {
		o.line("nothing to undo in session %s", id)
	} else {
		o.line(format, quote.Count(counts["restore"], "path"), counts["remove"], counts[""])
	}
	if done.ID != "" && slices.ContainsFunc(done.Steps, func(s history.Step) bool { return s.Action != "" }) {
		o.line("to take this back: sandboxfs undo --session %s", done.ID)
	}
	return cmp.Or(o.flush(), map[bool]error{true: statusNo}[counts[""] > 0])
}

// meter shows how far long work has got: in place on a terminal, and elsewhere as a line now and then.
type meter struct {
	inPlace, shown bool
	next           time.Time
}

func newMeter() *meter {
	return &meter{inPlace: term.IsTerminal(int(os.Stderr.Fd())), next: time.Now().Add(time.Second / 2)}
}

func (m *meter) show(done, total int) {
	now := time.Now()
	if now.Before(m.next) {
		return
	}
	text := fmt.Sprintf("undoing: %d of %d paths", done, total)
	if !m.inPlace {
		m.next = now.Add(5 * time.Second)
		warn(text)
		return
	}
	m.next, m.shown = now.Add(time.Second/10), true
	fmt.Fprint(os.Stderr, "\r", text)
}

func (m *meter) clear() {
	if m.shown {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}
