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
			request := query.Request{Op: query.InspectOp}
			if asTree {
				request.Op = query.TreeOp
			}
			return q.with(func(c *client.Client, out *output) error {
				for i, path := range paths {
					reply, err := c.Ask(request, path)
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

// printInspected prints the reply for the path with this index among the arguments.
func (q *question) printInspected(out *output, index int, reply query.Reply) {
	if !q.asJSON {
		out.separate(index)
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

// report prints the verdict of each group and tool on one path.
func (o *output) report(r inspect.Report) {
	o.line("%s  %s", o.paint(bold, quote.Name(string(r.Path))), describeFile(r))
	var rows [][]cell
	group := ""
	for _, tool := range groups.Tools() {
		if tool.Group != group {
			group = tool.Group
			rows = append(rows, []cell{{text: "  " + group, style: bold}, verdictCell(r.Groups[group])})
		}
		answer := r.Tools[tool.Name]
		rows = append(rows, []cell{
			{text: "    " + tool.Name},
			verdictCell(answer.Verdict),
			{text: sourceOf(answer), style: faint},
			{text: reasonOf(answer)},
		})
	}
	o.table(rows)
	o.alternatives(r)
	o.rulesBeneath(r)
}

// alternatives prints each alternative once, with the tools that it is offered for.
func (o *output) alternatives(r inspect.Report) {
	var inOrder []quote.Text
	toolsFor := map[quote.Text][]string{}
	for _, tool := range groups.Tools() {
		alternative := r.Tools[tool.Name].Alternative
		if alternative == "" {
			continue
		}
		if toolsFor[alternative] == nil {
			inOrder = append(inOrder, alternative)
		}
		toolsFor[alternative] = append(toolsFor[alternative], tool.Name)
	}
	for _, alternative := range inOrder {
		o.line("  instead of %s: %s", strings.Join(toolsFor[alternative], ", "), quote.Line(string(alternative)))
	}
}

// rulesBeneath prints the rules that can apply inside a directory.
func (o *output) rulesBeneath(r inspect.Report) {
	if r.Beneath == nil {
		return
	}
	const patternsShown = 3
	var rows [][]cell
	for _, rule := range r.Beneath {
		source := quote.Name(cmp.Or(string(rule.Source), rule.Guard))
		rows = append(rows, []cell{{text: "    " + source, style: faint}, {text: rule.Patterns(patternsShown) + ": " + quote.Line(rule.Effect)}})
	}
	o.line("  %s", o.paint(bold, "rules that can apply inside"))
	o.table(rows)
	if r.MoreBeneath > 0 {
		o.line("    and %d more", r.MoreBeneath)
	}
}

func describeFile(r inspect.Report) string {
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

// sourceOf says what decided: a line of the policy, a guard, or the default.
func sourceOf(a inspect.Answer) string {
	switch {
	case a.Source != "":
		return quote.Name(string(a.Source))
	case a.Guard != "" && a.Guard != guard.RulesName:
		return a.Guard
	}
	return "default"
}

// reasonOf returns the reason for an answer, or else the rule that gave it.
func reasonOf(a inspect.Answer) string {
	if a.Reason == "" && a.Rule != "" {
		return "rule " + quote.Single(string(a.Rule))
	}
	return quote.Line(string(a.Reason))
}
