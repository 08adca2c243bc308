package main

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/patch"
	"github.com/sandboxfs/sandboxfs/internal/quote"
	"github.com/sandboxfs/sandboxfs/internal/session"
)

func newDiffCommand() *cobra.Command {
	var choice sessionChoice
	var stat, asJSON, withGit bool
	cmd := &cobra.Command{
		Use:   "diff [flags] [PATH...]",
		Short: "Show what a session changed",
		Long: `Show how the paths that a session changed differ from what they were before it, as a
patch that git apply takes. Binary files, and whatever else a patch cannot hold, are
named at the top.`,
		Example: `  sandboxfs diff
  sandboxfs diff --stat src
  sandboxfs diff --session nightly > nightly.patch`,
		RunE: func(_ *cobra.Command, paths []string) error {
			s, err := choice.find()
			if err != nil {
				return err
			}
			out := newOutput()
			show := out.patches
			if asJSON {
				show = out.patchObjects
			} else if stat {
				show = out.patchTable
			}
			return session.Diff(s, paths, warn, func(all []history.Difference) error {
				if !withGit && !slices.ContainsFunc(paths, inGit) {
					all = withoutGit(all)
				}
				return cmp.Or(show(all), out.flush())
			})
		},
	}
	choice.addFlags(cmd)
	cmd.Flags().BoolVar(&stat, "stat", false, "print a line for each file, with how many of its lines changed")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object for each path")
	cmd.Flags().BoolVar(&withGit, "git", false, "show what changed in .git too, as naming a path there does")
	cmd.MarkFlagsMutuallyExclusive("stat", "json")
	return cmd
}

func inGit(name string) bool { return strings.Contains("/"+name+"/", "/.git/") }

// withoutGit keeps a file that was moved into or out of .git.
func withoutGit(all []history.Difference) []history.Difference {
	before := len(all)
	all = slices.DeleteFunc(all, func(d history.Difference) bool {
		return inGit(string(d.Path)) && inGit(string(cmp.Or(d.From, d.Path)))
	})
	if left := before - len(all); left > 0 {
		warn(fmt.Sprintf("left out %s in .git; --git shows them", quote.Count(left, "path")))
	}
	return all
}

// withoutImplied leaves out the folders that came or went with what is in them.
func withoutImplied(all []history.Difference) []history.Difference {
	holding := map[string]bool{}
	for _, d := range all {
		holding[path.Dir(string(d.Path))], holding[path.Dir(string(cmp.Or(d.From, d.Path)))] = true, true
	}
	return slices.DeleteFunc(all, func(d history.Difference) bool {
		return holding[string(d.Path)] && (d.Old == nil) != (d.New == nil) && cmp.Or(d.Old, d.New).Type == "folder"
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
		if d.ChangedSince {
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
		_, _ = o.w.WriteString(s.Hunks)
		return
	}
	styles := map[byte]style{'@': cyan, '+': green, '-': red}
	for line := range strings.Lines(s.Hunks) {
		// The agent wrote these lines, and could use escapes to hide some of them.
		pieces := strings.Split(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"), "\t")
		for i, piece := range pieces {
			pieces[i] = quote.Line(piece)
		}
		o.line("%s", o.paint(styles[line[0]], strings.Join(pieces, "\t")))
	}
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
