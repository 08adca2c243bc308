package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/inspect/client"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
)

func newWhyCommand() *cobra.Command {
	var choice sessionChoice
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "why [flags] [PATH]",
		Short: "Show the latest refusals, with their reasons and alternatives",
		Long: `Show the latest refusals, or those at or beneath PATH, oldest first. Inside a
sandbox they are its own session's. The status is 1 if there are none; why then
says what run keeps out of reach, and which flag helps.`,
		Example: `  sandboxfs why
  sandboxfs why --json src`,
		Args: wantArgs(0, 1, "at most one path"),
		RunE: func(cmd *cobra.Command, args []string) error {
			named := choice.isNamed(cmd)
			path := cmp.Or(args...)
			reply, err := client.Why(path, named, choice.find)
			if err == nil && len(reply.Refusals) == 0 && path != "" {
				// A refusal is recorded under the resolved path, so try that too.
				reply, err = client.Why(resolveSymlinks(path), named, choice.find)
			}
			if err != nil {
				return err
			}
			if len(reply.Refusals) == 0 {
				explainOtherCauses(path, reply.Confinement)
				return statusNo
			}
			out := newOutput()
			for _, r := range reply.Refusals {
				if asJSON {
					out.json(r)
					continue
				}
				who := r.Time.Local().Format(time.TimeOnly) + " " + quote.Name(cmp.Or(string(r.Command), "-"))
				if r.Count > 0 {
					who += fmt.Sprintf(" [%d more]", r.Count)
				}
				if !r.Refused() {
					who += " [not enforced]"
				}
				out.line("%s  %s", out.paint(faint, who), r.Line())
			}
			err = out.flush()
			if reply.Confinement != nil && path == "" && !asJSON {
				warn(reply.Confinement.Summary())
			}
			return err
		},
	}
	choice.addFlags(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON record a line")
	return cmd
}

// explainOtherCauses prints what, other than the policy, may have caused a failure on path, or on any path if it is "".
// c is nil for a session started by mount.
func explainOtherCauses(path string, c *query.Confinement) {
	if c != nil && path == "" {
		warn("the policy has refused nothing. Outside the root, these flags of 'sandboxfs run' decide:")
		for _, line := range c.Lines() {
			warn(line)
		}
		return
	}
	if absolute, err := filepath.Abs(path); err == nil && c != nil {
		if explanation := c.Explain(resolveSymlinks(absolute)); explanation != "" {
			warn(explanation)
			return
		}
	}
	warn("the policy has refused nothing there, so an error that you saw has another cause")
}

// resolveSymlinks resolves the symlinks in a path, even if its target does not exist.
func resolveSymlinks(path string) string {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return path
	}
	return hostpath.RealPath(absolute)
}
