package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// The help lists commands in the order in which they were added.
func init() { cobra.EnableCommandSorting = false }

// addGroup adds commands under one heading of the help, in the order given.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// addBuiltins adds cobra's own commands to the last group now, so that they can be given examples like the rest.
func addBuiltins(root *cobra.Command) {
	lastGroup := root.Groups()[len(root.Groups())-1].ID
	root.SetHelpCommandGroupID(lastGroup)
	root.SetCompletionCommandGroupID(lastGroup)
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  sandboxfs help policy test"
		case "completion":
			cmd.Example = "  source <(sandboxfs completion bash)"
			for _, shell := range cmd.Commands() {
				shell.Example = "  " + shell.CommandPath() + " > sandboxfs." + shell.Name()
			}
		}
	}
}

// plainSwitch hides a value's IsBoolFlag method, for which pflag's help adds [=true|false] to the flag's name.
type plainSwitch struct{ pflag.Value }

// showSwitchesPlainly makes the help of every command show a switch by its name alone.
func showSwitchesPlainly(root *cobra.Command) {
	printUsage := root.UsageFunc()
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { flag.Value = plainSwitch{flag.Value} })
		return printUsage(cmd)
	})
}
