package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/inspect"
	"github.com/sandboxfs/sandboxfs/internal/inspect/client"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
)

func newInspectCommand() *cobra.Command {
	var q question
	var asTree bool
	cmd := &cobra.Command{
		Use:   "inspect [flags] [PATH...]",
		Short: "Show what the policy allows on a path",
		Long: `Show the verdict for each group and tool on each PATH, with the rule that decides,
and for a folder the rules that can apply inside it. A path that does not exist gets
the answer for creating it. Inside a sandbox, its own session answers.`,
		Example: `  sandboxfs inspect .env
  sandboxfs inspect --tree
  sandboxfs inspect --policy policy.yaml --json inbox/memo.txt`,
		RunE: func(_ *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				paths = []string{"."}
			}
			return q.with(func(c *client.Client, out *output) error {
				for i, path := range paths {
					reply, err := c.Ask(query.Request{Op: map[bool]string{false: "inspect", true: "tree"}[asTree]}, path)
					if err != nil {
						return err
					}
					q.printInspected(out, i, reply)
				}
				return nil
			})
		},
	}
	q.addFlags(cmd)
	cmd.Flags().BoolVar(&asTree, "tree", false, "draw the tree with each entry's permissions, folding what is uniform")
	return cmd
}

func (q *question) printInspected(out *output, block int, reply query.Reply) {
	if !q.asJSON {
		out.separate(block)
	}
	for _, report := range reply.Reports {
		if q.asJSON {
			out.json(report)
		} else {
			out.report(report)
		}
	}
	for _, outline := range reply.Outlines {
		if q.asJSON {
			out.json(outline)
		} else {
			out.outline(outline)
		}
	}
	if reply.Capped {
		warn("the tree is too large to be drawn whole; name a folder inside it")
	}
}

func (o *output) report(r inspect.Report) {
	o.line("%s  %s", o.paint(bold, quote.Name(string(r.Path))), describe(r))
	var rows [][]cell
	var alternatives []string
	offered := map[quote.Text][]string{}
	group := ""
	for _, tool := range groups.Tools() {
		if tool.Group != group {
			group = tool.Group
			rows = append(rows, []cell{{"  " + group, bold}, verdictCell(r.Groups[group])})
		}
		a := r.Tools[tool.Name]
		rows = append(rows, []cell{{text: "    " + tool.Name}, verdictCell(a.Verdict), {origin(a), faint}, {text: grounds(a)}})
		if a.Alternative != "" {
			if offered[a.Alternative] == nil {
				alternatives = append(alternatives, string(a.Alternative))
			}
			offered[a.Alternative] = append(offered[a.Alternative], tool.Name)
		}
	}
	o.table(rows)
	for _, text := range alternatives {
		o.line("  instead of %s: %s", strings.Join(offered[quote.Text(text)], ", "), quote.Line(text))
	}
	o.rules(r)
}

func (o *output) rules(r inspect.Report) {
	if r.Beneath == nil {
		return
	}
	const patternsShown = 3
	var rows [][]cell
	for _, rule := range r.Beneath {
		source := quote.Name(cmp.Or(string(rule.Source), rule.Guard))
		rows = append(rows, []cell{{"    " + source, faint}, {text: rule.Patterns(patternsShown) + ": " + quote.Line(rule.Effect)}})
	}
	o.line("  %s", o.paint(bold, "rules that can apply inside"))
	if o.table(rows); r.MoreBeneath > 0 {
		o.line("    and %d more", r.MoreBeneath)
	}
}

func describe(r inspect.Report) string {
	text := r.Type
	if !r.Exists {
		text = "does not exist"
	}
	if r.Size != nil {
		text += fmt.Sprintf(", %d bytes", *r.Size)
	}
	if r.ResolvesTo != "" {
		text += ", resolves to " + quote.Name(string(r.ResolvesTo))
	}
	return text
}

func origin(a inspect.Answer) string {
	switch {
	case a.Source != "":
		return quote.Name(string(a.Source))
	case a.Guard != "" && a.Guard != guard.RulesName:
		return a.Guard
	}
	return "default"
}

func grounds(a inspect.Answer) string {
	if a.Reason == "" && a.Rule != "" {
		return "rule " + quote.Single(string(a.Rule))
	}
	return quote.Line(string(a.Reason))
}
