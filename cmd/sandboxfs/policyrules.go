package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/policytool/rules"
	"github.com/sandboxfs/sandboxfs/internal/session/config"
	"github.com/sandboxfs/sandboxfs/internal/session/sandbox"
)

const afterReload = "a live session follows after 'sandboxfs policy reload'"

func newPolicyAddCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "add FILE",
		Short: "Add a file of Rego rules to every policy of yours",
		Long: `Check a file of Rego rules, and copy it beside your settings, where every policy
loads it. Each rule_id in NAME.rego must be its own, such as custom/NAME/RULE. To
take it out again, delete the copy.`,
		Example: `  sandboxfs policy add migrations.rego`,
		Args:    wantArgs(1, 1, "one file"),
		RunE: func(_ *cobra.Command, args []string) error {
			added, err := config.Add(args[0])
			if err != nil {
				return err
			}
			for _, warning := range added.Warnings {
				warn(warning)
			}
			out := newOutput()
			verb := "added"
			if added.Replaced {
				verb = "replaced"
			}
			out.line("%s %s, with %s", verb, quote.Name(added.Path), quote.Line(strings.Join(added.IDs, ", ")))
			out.line(afterReload)
			return out.flush()
		},
	}
}

func newPolicyDisableCommand() *cobra.Command {
	return switchCommand(rules.Disable, rules.Enabled, &cobra.Command{
		Use:   "disable [flags] ID",
		Short: "Drop a rule from every policy of yours",
		Long: `Put a rule's id, or a glob of ids, under disabled_rules in your config.yaml.
The status is 1 if the rule is locked.`,
		Example: `  sandboxfs policy disable custom/migrations/frozen
  sandboxfs policy disable 'custom/migrations/*'`,
	})
}

func newPolicyEnableCommand() *cobra.Command {
	return switchCommand(rules.Enable, rules.Disabled, &cobra.Command{
		Use:   "enable [flags] ID",
		Short: "Undo policy disable",
		Long: `Take a rule's id, or a glob of ids, out of disabled_rules in your config.yaml.
The status is 1 if another line still disables the rule.`,
		Example: `  sandboxfs policy enable custom/migrations/frozen`,
	})
}

// switchCommand adds the flags and the action that enable and disable share.
// The command exits with status 1 if a rule is still in the state unwanted after set has run.
func switchCommand(set func(sandbox.PolicySpec, string) ([]rules.Rule, string, error), unwanted rules.State, cmd *cobra.Command) *cobra.Command {
	var spec sandbox.PolicySpec
	cmd.Args = wantArgs(1, 1, "one id, as 'sandboxfs policy list' shows them")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		matched, file, err := set(spec, args[0])
		if errors.Is(err, rules.ErrLocked) {
			warn(err.Error())
			return statusNo
		}
		if err != nil {
			return err
		}
		out := newOutput()
		out.ruleTable(matched)
		if slices.ContainsFunc(matched, func(r rules.Rule) bool { return r.State == unwanted }) {
			out.line("another line still disables it; remove that one")
			return errors.Join(out.flush(), statusNo)
		}
		out.line("this is kept in %s; %s", quote.Name(file), afterReload)
		return out.flush()
	}
	addRootFlag(cmd, &spec.Root, "the directory whose policy has the rule")
	addPolicyFlags(cmd, &spec)
	return cmd
}
