package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/policytool/check"
	"github.com/sandboxfs/sandboxfs/internal/policytool/rules"
	"github.com/sandboxfs/sandboxfs/internal/session/sandbox"
	"github.com/sandboxfs/sandboxfs/policy"
)

func newPolicyListCommand() *cobra.Command {
	var spec sandbox.PolicySpec
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list [flags]",
		Short: "List the presets, and the rules that have ids",
		Long: `List the presets. Use one as --policy NAME, or any number under extends: in a
policy or in .sandboxfs.yaml. Each includes the default preset.

Then list the rules of the policy that have ids, each as enabled, disabled or
locked. Inside a sandbox, its own policy's are left out.`,
		Example: `  sandboxfs policy list
  sandboxfs policy list --policy no-delete`,
		Args: wantArgs(0, 0, "no arguments"),
		RunE: func(*cobra.Command, []string) error {
			out := newOutput()
			out.presets(asJSON)
			list, err := rules.List(spec)
			if errors.Is(err, check.ErrInside) {
				err = nil
			} else if err == nil && !asJSON {
				out.line("")
			}
			if asJSON {
				for _, rule := range list {
					out.json(rule)
				}
			} else {
				out.ruleTable(list)
			}
			return cmp.Or(out.flush(), err)
		},
	}
	addRootFlag(cmd, &spec.Root, "the directory that the policy is for")
	addPolicyFlags(cmd, &spec)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	return cmd
}

func (o *output) presets(asJSON bool) {
	var rows [][]cell
	for _, name := range policy.Presets() {
		if summary := policy.PresetSummary(name); asJSON {
			o.json(map[string]string{"name": name, "summary": summary})
		} else {
			rows = append(rows, []cell{{name, bold}, {text: summary}})
		}
	}
	o.table(rows)
}

func (o *output) ruleTable(list []rules.Rule) {
	var rows [][]cell
	for _, rule := range list {
		place := "built in"
		if rule.Source != "" {
			place = quote.Name(string(rule.Source))
		}
		if rule.DisabledAt != "" {
			place += "; disabled at " + quote.Name(string(rule.DisabledAt))
		}
		state := cell{text: string(rule.State)}
		if rule.State == rules.Disabled {
			state.style = yellow
		}
		rows = append(rows, []cell{{quote.Name(string(rule.ID)), bold}, state, {text: place}})
	}
	o.table(rows)
}
