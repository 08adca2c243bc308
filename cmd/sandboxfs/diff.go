package main

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/history/patch"
	"github.com/sandboxfs/sandboxfs/internal/history/review"
	"github.com/sandboxfs/sandboxfs/internal/hold/pending"
)

// diffOptions say how changes are shown.
type diffOptions struct{ stat, asJSON, all, withGit, noPager bool }

func newDiffCommand() *cobra.Command {
	var request review.Request
	var options diffOptions
	cmd := &cobra.Command{
		Use:   "diff [flags] [PATH...]",
		Short: "Show what a session changed",
		Long: `Show how the paths that a session changed differ from what they were before it, as a
patch that git apply takes. Binary files, and whatever else a patch cannot hold, are
named at the top. So is each folder of ignored paths, and .git with the commits made.
The directory's held changes come first, indented so that git apply passes over them.

The status is 1 if a change cannot be undone.`,
		Example: `  sandboxfs diff
  sandboxfs diff --last --stat
  sandboxfs diff --all --session nightly > nightly.patch`,
		RunE: func(_ *cobra.Command, paths []string) error {
			request.Paths = paths
			return options.run(request)
		},
	}
	addReviewFlags(cmd, &request)
	cmd.Flags().BoolVar(&options.stat, "stat", false, "print a line for each file, with how many of its lines changed")
	cmd.Flags().BoolVar(&options.asJSON, "json", false, "print one JSON object for each path")
	cmd.Flags().BoolVar(&options.all, "all", false, "show ignored paths and .git one by one, as naming such a path does")
	cmd.Flags().BoolVar(&options.withGit, "git", false, "show what changed in .git one by one")
	cmd.Flags().BoolVar(&options.noPager, "no-pager", false, "do not use the pager on a terminal")
	cmd.MarkFlagsMutuallyExclusive("stat", "json")
	return cmd
}

// run shows the held changes even if the session's history cannot be read.
func (options *diffOptions) run(request review.Request) error {
	selection, err := selectHeld(request)
	var held []pending.Change
	if err == nil {
		held, err = pending.List(selection)
	}
	if err != nil {
		return err
	}
	isShown := false
	err = review.Diff(request, func(changes review.Changes) error {
		isShown = true
		return options.show(held, changes)
	})
	if !isShown && len(held) > 0 {
		err = cmp.Or(options.show(held, review.Changes{}), err)
	}
	if options.stat || options.asJSON {
		return err
	}
	return cmp.Or(pending.MarkShown(selection, held), err)
}

func (options *diffOptions) show(held []pending.Change, changes review.Changes) error {
	hasLosses := changes.IsIncomplete || slices.ContainsFunc(changes.Differences, func(d history.Difference) bool { return d.IsLost() })
	folded := options.fold(&changes)
	out := newOutput()
	finish := out.flush
	if !options.asJSON && !options.noPager {
		finish = out.page()
	}
	show := out.patches
	if options.asJSON {
		show = out.patchObjects
	} else if options.stat {
		show = out.patchTable
	}
	var heldErr error
	if options.asJSON {
		heldErr = show(pending.Differences(held))
	} else {
		heldErr = out.held(held, show)
	}
	for _, line := range folded {
		if options.asJSON {
			warn("left out " + line + "; --git shows them")
		} else {
			out.line("%s", out.paint(faint, "Folded "+line))
		}
	}
	showErr := cmp.Or(heldErr, show(changes.Differences))
	finishErr := finish()
	if err := cmp.Or(showErr, finishErr); err != nil || !hasLosses {
		return err
	}
	return statusNo
}

// fold removes the changes in .git and in ignored paths, unless a flag asks for them, and returns a summary line for each such directory.
func (options *diffOptions) fold(changes *review.Changes) []string {
	folds := changes.Fold(func(d *history.Difference) bool {
		if review.GitDirOf(string(d.Path), d.IsFolder()) != "" {
			return !options.all && !options.withGit
		}
		return !options.all && !options.asJSON
	})
	return folds.Lines("path", changes.Commits)
}

// withoutImplied omits each added or removed directory that has a changed entry, since the entry's change implies it.
func withoutImplied(all []history.Difference) []history.Difference {
	isParent := map[string]bool{}
	for _, d := range all {
		isParent[path.Dir(string(d.Path))] = true
		if d.From != "" {
			isParent[path.Dir(string(d.From))] = true
		}
	}
	return slices.DeleteFunc(all, func(d history.Difference) bool {
		addedOrRemoved := (d.Old == nil) != (d.New == nil)
		return isParent[string(d.Path)] && addedOrRemoved && cmp.Or(d.Old, d.New).Type == "folder"
	})
}

func (o *output) patches(all []history.Difference) error {
	all = withoutImplied(all)
	for _, d := range all {
		if note := patch.Outline(&d).Note; note != "" {
			o.line("%s", o.paint(yellow, note))
		}
		if d.Attributes {
			o.line("%s", o.paint(yellow, "Owner, ACL or attributes of "+quote.Name(string(d.Path))+" changed"))
		}
		if d.ChangedSince && d.Held != "" {
			o.line("%s", o.paint(yellow, "The host's "+quote.Name(string(d.Path))+" is not the one that the sandbox started from"))
		} else if d.ChangedSince {
			o.line("%s", o.paint(yellow, "Someone else has changed "+quote.Name(string(d.Path))+" since the session did"))
		}
	}
	for _, d := range all {
		p, err := patch.Make(&d)
		if err != nil {
			return err
		}
		for _, section := range p.Sections {
			o.section(section)
		}
	}
	return nil
}

func (o *output) section(s patch.Section) {
	for _, line := range s.Header {
		o.line("%s", o.paint(bold, line))
	}
	if !o.terminal {
		for line := range strings.Lines(s.Hunks) {
			_, _ = o.w.WriteString(o.indent + line)
		}
		return
	}
	for _, line := range o.hunkLines(s.Hunks) {
		o.line("%s", line)
	}
}

// hunkLines colours the lines of a diff, and escapes them. The agent wrote them, and could hide some with escape sequences.
func (o *output) hunkLines(hunks string) (lines []string) {
	styles := map[byte]style{'@': cyan, '+': green, '-': red}
	for line := range strings.Lines(hunks) {
		lines = append(lines, o.paint(styles[line[0]], sourceLine([]byte(strings.TrimSuffix(line, "\n")))))
	}
	return lines
}

func (o *output) patchObjects(all []history.Difference) error {
	for _, d := range all {
		p, err := patch.Make(&d)
		if err != nil {
			return err
		}
		o.json(struct {
			history.Difference
			Binary  bool `json:"binary"`
			Added   int  `json:"added_lines"`
			Removed int  `json:"removed_lines"`
		}{d, p.Binary, p.Added, p.Removed})
	}
	return nil
}
