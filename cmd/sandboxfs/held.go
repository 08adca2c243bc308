package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/history/review"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/hold/pending"
	"github.com/sandboxfs/sandboxfs/internal/projectroot"
	"github.com/sandboxfs/sandboxfs/internal/session/config"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessions"
)

// heldChoice holds the flags and arguments that choose among held changes.
type heldChoice struct {
	review.Request
	all bool
}

func (c *heldChoice) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&c.all, "all", false, cmd.Name()+" every held change")
	cmd.Flags().Var(nonEmpty{&c.Session, "ID"}, "session", "only the changes that this session made")
	addRootFlag(cmd, &c.Root, "the directory whose changes are held")
	cmd.MarkFlagsMutuallyExclusive("session", "root")
}

// list gives the chosen changes. It fails if a path has none.
func (c *heldChoice) list(cmd *cobra.Command, paths []string) (pending.Selection, []pending.Change, error) {
	if c.all == (len(paths) > 0) {
		return pending.Selection{}, nil, usageError(cmd, errors.New(cmd.Name()+" takes either paths or --all"))
	}
	if _, err := sessions.StateDir(); err != nil {
		return pending.Selection{}, nil, fmt.Errorf("only a person outside the sandbox can %s a held change; tell the user what is held", cmd.Name())
	}
	c.Paths = paths
	selection, err := selectHeld(c.Request)
	if err != nil {
		return selection, nil, err
	}
	changes, err := pending.List(selection)
	for i, path := range selection.Paths {
		isBeneath := func(c pending.Change) bool { return path == "." || hostpath.Within(string(c.Path), path) }
		if err == nil && !slices.ContainsFunc(changes, isBeneath) {
			err = fmt.Errorf("no change to %s is held; 'sandboxfs status' lists those that are", quote.Single(paths[i]))
		}
	}
	if err == nil && len(changes) == 0 {
		warn("nothing is held in " + quote.Single(selection.Root))
	}
	return selection, changes, err
}

// selectHeld finds the root that a request is about. Held changes outlast their sessions, so the root need not have one.
func selectHeld(request review.Request) (pending.Selection, error) {
	stateDir, err := sessions.StateDir()
	if err != nil {
		return pending.Selection{}, err
	}
	session, err := sessions.Find(request.Session, request.Root)
	if project, findErr := projectroot.Find(request.Root); err != nil && request.Session == "" && findErr == nil {
		session = sessionstore.Session{Root: quote.Text(project.Root)}
	} else if err != nil {
		return pending.Selection{}, err
	}
	paths, err := review.PathsIn(session, request.Paths)
	return pending.Selection{StateDir: stateDir, Root: string(session.Root), Paths: paths, Session: request.Session}, err
}

func newAcceptCommand() *cobra.Command {
	var choice heldChoice
	var force bool
	cmd := &cobra.Command{
		Use:   "accept [flags] {PATH... | --all}",
		Short: "Give the host the changes that are held",
		Long: `Write held changes to the host's files. What diff has not shown yet is printed first.

A change is left held, and the status is 1, if the sandbox has changed it again since
it was shown, or if the host's file has changed meanwhile. undo takes an accept back.`,
		Example: `  sandboxfs diff
  sandboxfs accept .vscode/settings.json
  sandboxfs accept --all`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			selection, changes, err := choice.list(cmd, paths)
			if err != nil || len(changes) == 0 {
				return err
			}
			out := newOutput()
			unshown := slices.DeleteFunc(slices.Clone(changes), func(c pending.Change) bool { return c.WasShown || c.IsOutdated })
			if err := out.patches(pending.Differences(unshown)); err != nil {
				return err
			}
			return out.accept(selection, changes, force)
		},
	}
	choice.addFlags(cmd)
	cmd.Flags().BoolVarP(&force, "force", "f", false, "also accept a binary file, and replace one that the host has changed or that cannot be kept")
	return cmd
}

func newDiscardCommand() *cobra.Command {
	var choice heldChoice
	cmd := &cobra.Command{
		Use:     "discard [flags] {PATH... | --all}",
		Short:   "Drop the changes that are held",
		Long:    `Drop held changes, so that the sandbox sees the host's files again.`,
		Example: "  sandboxfs discard .git/config\n  sandboxfs discard --all",
		RunE: func(cmd *cobra.Command, paths []string) error {
			selection, changes, err := choice.list(cmd, paths)
			if err != nil || len(changes) == 0 {
				return err
			}
			resolved, err := pending.Discard(selection, changes)
			return cmp.Or(err, newOutput().resolved("discard", resolved))
		},
	}
	choice.addFlags(cmd)
	return cmd
}

func (o *output) accept(selection pending.Selection, changes []pending.Change, force bool) error {
	userConfig, err := config.Load()
	if err != nil {
		return err
	}
	options := pending.AcceptOptions{Force: force}
	options.History, err = history.ReadSettings(userConfig.History, nil)
	if err != nil {
		return err
	}
	options.History.WhenLost = history.Refuse
	if force {
		options.History.WhenLost = history.Allow
	}
	resolved, err := pending.Accept(selection, changes, options)
	return cmp.Or(err, o.resolved("accept", resolved))
}

// resolved prints what an accept or a discard has done. verb is the command's name.
func (o *output) resolved(verb string, resolved pending.Resolved) error {
	done := 0
	final := 0
	left := 0
	var changes []pending.Change
	for _, outcome := range resolved.Outcomes {
		changes = append(changes, *outcome.Change)
		name := quote.Name(string(outcome.Path))
		switch {
		case outcome.Reason != "":
			left++
			o.line("%s  %s: %s", o.paint(yellow, fmt.Sprintf("%-7s", "leave")), name, quote.Line(outcome.Reason))
		case outcome.IsFinal:
			done++
			final++
			o.line("%s  %s: undo will not take this back, as history keeps no copy of its secrets", o.paint(green, fmt.Sprintf("%-7s", verb)), name)
		case !outcome.IsFolder() || outcome.Status == history.Metadata:
			done++
			o.line("%s  %s", o.paint(green, fmt.Sprintf("%-7s", verb)), name)
		}
	}
	summary := verb + "ed " + quote.Count(done, "change")
	if left > 0 {
		summary += fmt.Sprintf(", left %d held", left)
	}
	o.line("%s", summary)
	if verb == "discard" {
		o.warnIfInGit(changes)
	}
	if resolved.Session != "" && (final == 0 || final < done) {
		o.line("to take this back: sandboxfs undo --session %s", resolved.Session)
	}
	if err := o.flush(); err != nil || left == 0 {
		return err
	}
	return statusNo
}

// held prints held changes by show, under a heading.
func (o *output) held(changes []pending.Change, show func([]history.Difference) error) error {
	if len(changes) == 0 {
		return nil
	}
	o.line("%s", o.paint(yellow, "Held, until you run sandboxfs accept or sandboxfs discard:"))
	o.indent = "    "
	o.warnIfInGit(changes)
	defer func() { o.indent = "" }()
	return show(pending.Differences(changes))
}

func (o *output) warnIfInGit(changes []pending.Change) {
	var paths []string
	for _, c := range changes {
		if c.InGit {
			paths = append(paths, string(c.Path))
		}
	}
	if warning := hold.InGitWarning(paths); warning != "" {
		o.line("%s", o.paint(yellow, warning))
	}
}

// offerHeld ends a run on a terminal. It offers to show the session's held changes, and then to accept what it has shown.
func offerHeld(session string) {
	if !takeTerminal() {
		return
	}
	answers := bufio.NewReader(os.Stdin)
	ask := func(question, byDefault string) bool {
		fmt.Fprint(os.Stderr, "sandboxfs: "+question+" ")
		answer, err := answers.ReadString('\n')
		return err == nil && slices.Contains([]string{"y", "yes"}, cmp.Or(strings.ToLower(strings.TrimSpace(answer)), byDefault))
	}
	if !ask("show the held changes? [Y/n]", "y") {
		return
	}
	if err := showAndAccept(session, func() bool { return ask("accept them? [y/N]", "n") }); err != nil && err != error(statusNo) {
		warn(err.Error())
	}
}

func showAndAccept(session string, isWanted func() bool) error {
	selection, err := selectHeld(review.Request{Session: session})
	if err != nil {
		return err
	}
	changes, err := pending.List(selection)
	if err != nil {
		return err
	}
	out := newOutput()
	if err := cmp.Or(out.patches(pending.Differences(changes)), out.flush(), pending.MarkShown(selection, changes)); err != nil {
		return err
	}
	if !isWanted() {
		warn("they stay held")
		return nil
	}
	for i := range changes {
		changes[i].IsOutdated = false // each has just been shown
	}
	const force = false
	return out.accept(selection, changes, force)
}
