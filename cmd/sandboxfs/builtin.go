package main

import "github.com/spf13/cobra"

// addBuiltins adds cobra's own commands now, so that they can be given examples like the rest.
func addBuiltins(root *cobra.Command) {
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
