package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryCommandsHelpHasAnExampleOfIt(t *testing.T) {
	var walk func(*cobra.Command)
	walk = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.UsageString(), "Examples:") || !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("the help of %q has no example of it: %q", cmd.CommandPath(), cmd.Example)
		}
		for _, sub := range cmd.Commands() {
			walk(sub)
		}
	}
	root := newRootCommand()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	walk(root)
}

func TestHelpStartsWithRunAndShowsSwitchesByName(t *testing.T) {
	root := newRootCommand()
	if usage := root.UsageString(); !strings.Contains(usage, "Run:\n  run ") || strings.Contains(usage, "Additional Commands") {
		t.Errorf("the commands are not in groups, with run first:\n%s", usage)
	}
	for _, cmd := range root.Commands() {
		cmd.InitDefaultHelpFlag()
		if usage := cmd.UsageString(); strings.Contains(usage, "true") || strings.Contains(usage, "false") {
			t.Errorf("the help of %s shows a switch's values:\n%s", cmd.Name(), usage)
		}
	}
}
