package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/policytool/hushspec"
	"github.com/sandboxfs/sandboxfs/internal/projectroot"
)

func newPolicyImportCommand() *cobra.Command {
	var root string
	cmd := &cobra.Command{
		Use:   "import [flags] FILE",
		Short: "Write a policy from a HushSpec document",
		Long: `Print a policy for the HushSpec document FILE and the files that it extends. Each
thing that cannot be carried over as written is named on standard error, and in a
comment. Nothing is fetched from the network.

The status is 0 if all was carried over, 1 if something was not, and 2 on an error.`,
		Example: `  sandboxfs policy import hush.yaml > ../imported.yaml
  sandboxfs run --policy ../imported.yaml -- claude`,
		Args: wantArgs(1, 1, "one HushSpec file"),
		RunE: func(_ *cobra.Command, args []string) error {
			return importPolicy(args[0], root)
		},
	}
	addRootFlag(cmd, &root, "the directory that the policy is for")
	return cmd
}

// importPolicy prints the policy for a HushSpec file. It returns statusNo if something was not carried over.
func importPolicy(file, rootFlag string) error {
	project, err := projectroot.Find(rootFlag)
	if err != nil {
		return err
	}
	imported, err := hushspec.Import(file, project.Dir()) // where the patterns of --policy start
	if err != nil {
		return err
	}
	for _, note := range imported.Notes {
		warn(note)
	}
	out := newOutput()
	out.line("%s", strings.TrimSuffix(imported.Text, "\n"))
	if err := out.flush(); err != nil {
		return err
	}
	if len(imported.Notes) > 0 {
		return statusNo
	}
	return nil
}
