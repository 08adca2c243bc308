package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/gate"
	"github.com/sandboxfs/sandboxfs/internal/quote"
	"github.com/sandboxfs/sandboxfs/internal/session"
)

func newInspectCommand() *cobra.Command {
	var terms session.Terms
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "inspect [flags] PATH...",
		Short: "Show what the policy allows on a path",
		Long: `Show the verdict for each group and tool on each PATH, with the rule that decides.
A path need not exist. The answer comes from the same code that the mount uses.`,
		Example: `  sandboxfs inspect .env
  sandboxfs inspect --policy policy.yaml --json inbox/memo.txt`,
		Args: wantArgs(1, -1, "one or more paths"),
		RunE: func(_ *cobra.Command, paths []string) error {
			sandbox, err := session.Open(terms, warn)
			if err != nil {
				return err
			}
			defer sandbox.Close()
			out := newOutput()
			for i, path := range paths {
				report, err := sandbox.Inspect(path)
				switch {
				case err != nil:
					return cmp.Or(out.flush(), err)
				case asJSON:
					out.json(report)
				default:
					out.separate(i)
					out.report(report)
				}
			}
			return out.flush()
		},
	}
	addRootFlag(cmd, &terms.Root, "the directory that the policy is about")
	addPolicyFlags(cmd, &terms)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	return cmd
}

func (o *output) report(r gate.Report) {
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
}

func describe(r gate.Report) string {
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

func origin(a gate.Answer) string {
	switch {
	case a.Source != "":
		return quote.Name(string(a.Source))
	case a.Guard != "" && a.Guard != "rules":
		return a.Guard
	}
	return "default"
}

func grounds(a gate.Answer) string {
	if a.Reason == "" && a.Rule != "" {
		return "rule " + quote.Single(string(a.Rule))
	}
	return quote.Line(string(a.Reason))
}
