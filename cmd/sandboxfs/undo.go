package main

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/history/review"
)

const (
	// listedSteps is how many lines list what is to be changed. --dry-run lists every path.
	listedSteps = 40
	// maxUnfolded is the most paths of one ignored folder that are listed one by one.
	maxUnfolded = 5
)

func newUndoCommand() *cobra.Command {
	var request review.Request
	var options review.UndoOptions
	cmd := &cobra.Command{
		Use:   "undo [flags] [PATH...]",
		Short: "Take a session's changes back",
		Long: `Put the paths that a session changed back as they were before it: content, modes,
times, links and folders. A path that someone else has changed is left alone and named,
and the status is then 1. A git directory goes back whole or not at all, and keeps
every object. An undo can be run again, and can itself be undone.`,
		Example: `  sandboxfs undo --dry-run
  sandboxfs undo --last
  sandboxfs undo --session nightly src/main.go`,
		RunE: func(_ *cobra.Command, paths []string) error {
			// An undo holds a few hundred bytes for each path until its end, and Go's default GC target would double that memory.
			debug.SetGCPercent(40)
			report := &undoReport{output: newOutput(), meter: newMeter(), isDryRun: options.DryRun, counts: map[string]int{}}
			report.isSinceCheckpoint = request.Last || request.Since != ""
			request.Paths = paths
			options.Planned = report.planned
			options.Finished = report.finished
			options.Progress = report.meter.show
			done, err := review.Undo(request, options)
			report.meter.clear()
			if err != nil {
				return cmp.Or(report.flush(), err)
			}
			return report.summarize(done)
		},
	}
	addReviewFlags(cmd, &request)
	cmd.Flags().BoolVarP(&options.DryRun, "dry-run", "n", false, "list what would be done, and change nothing")
	cmd.Flags().BoolVarP(&options.Force, "force", "f", false, "also undo what someone else has changed, or what cannot be kept for a redo")
	return cmd
}

// undoReport prints what an undo does.
type undoReport struct {
	*output
	meter    *meter
	isDryRun bool
	// isSinceCheckpoint says that the session may have earlier changes, which the undo has not looked at.
	isSinceCheckpoint bool
	// counts holds the number of steps for each verb.
	counts map[string]int
}

// ignoredFolder counts the steps in one folder that git ignores, and has the first maxUnfolded of them.
type ignoredFolder struct {
	count int
	first []history.Step
}

// planned lists the paths to be changed, with one line for a large ignored folder, up to listedSteps.
// Then it lists each step that has a note, such as a git directory's, and each path that is left alone.
func (r *undoReport) planned(steps iter.Seq[history.Step]) {
	var others []history.Step
	ignored := map[string]ignoredFolder{}
	lines := 0
	list := func(step history.Step) {
		lines++
		if r.isDryRun || lines <= listedSteps {
			r.step(step)
		}
	}
	for step := range steps {
		switch {
		case step.Action == "" || step.Note != "":
			others = append(others, step)
		case step.IgnoredIn != "" && !r.isDryRun:
			folder := ignored[step.IgnoredIn]
			folder.count++
			if folder.count <= maxUnfolded {
				folder.first = append(folder.first, step)
			}
			ignored[step.IgnoredIn] = folder
		default:
			list(step)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(ignored)) {
		folder := ignored[name]
		if folder.count > maxUnfolded {
			list(history.Step{Action: "undo", Path: name, IsDir: true, Note: quote.Count(folder.count, "path") + ", ignored by git"})
			continue
		}
		for _, step := range folder.first {
			list(step)
		}
	}
	if !r.isDryRun && lines > listedSteps {
		r.line("and %d more", lines-listedSteps)
	}
	for _, step := range others {
		r.step(step)
	}
	_ = r.w.Flush() // a writer keeps its error for the last flush
}

// finished counts the steps, and lists those that failed.
func (r *undoReport) finished(steps iter.Seq[history.Step]) {
	r.meter.clear()
	for step := range steps {
		r.counts[verbFor(step)]++
		if step.Failed {
			r.step(step)
		}
	}
}

// The verbs for steps, besides history's own actions.
const (
	leave     = "leave"
	discard   = "discard"
	holdAgain = "hold"
)

func verbFor(s history.Step) string {
	switch {
	case s.Action == "":
		return leave
	case s.IsHeld && s.Action == history.Remove:
		return discard
	case s.IsHeld:
		return holdAgain
	}
	return s.Action
}

func (r *undoReport) step(s history.Step) {
	name := s.Path
	if s.IsDir {
		name += "/"
	}
	action := verbFor(s)
	colour := green
	switch action {
	case leave:
		colour = yellow
	case history.Remove:
		colour = red
	}
	text := r.paint(colour, fmt.Sprintf("%-7s", action)) + "  " + quote.Name(name)
	if detail := cmp.Or(s.Reason, s.Note); detail != "" {
		text += ": " + quote.Line(detail)
	}
	r.line("%s", text)
}

func (r *undoReport) summarize(done review.Undone) error {
	format := "restored %s, removed %d, left %d alone"
	if r.isDryRun {
		format = "would restore %s, remove %d, leave %d alone"
	}
	restored := r.counts[history.Restore]
	removed := r.counts[history.Remove]
	left := r.counts[leave]
	held := r.counts[discard] + r.counts[holdAgain]
	if held > 0 {
		format += "; " + quote.Count(held, "held change") + " besides"
	}
	switch {
	case len(r.counts) > 0:
		r.line(format, quote.Count(restored, "path"), removed, left)
	case !done.IsIncomplete && r.isSinceCheckpoint:
		r.line("nothing to undo since that checkpoint; to go further back, use --since with an earlier one from sandboxfs status")
	case !done.IsIncomplete:
		r.line("nothing to undo in session %s", done.Session)
	}
	if done.ID != "" && restored+removed+held > 0 {
		r.line("to take this back: sandboxfs undo --session %s", done.ID)
	}
	if err := r.flush(); err != nil {
		return err
	}
	if left > 0 || done.IsIncomplete {
		return statusNo
	}
	return nil
}

// meter shows progress on standard error: in place on a terminal, and otherwise as a line every 5 s.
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
	m.next = now.Add(time.Second / 10)
	m.shown = true
	fmt.Fprint(os.Stderr, "\r", text)
}

func (m *meter) clear() {
	if m.shown {
		m.shown = false
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}
