package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/projectroot"
	"github.com/sandboxfs/sandboxfs/internal/session/sandbox"
	"github.com/sandboxfs/sandboxfs/internal/session/trust"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessions"
)

func newTrustCommand() *cobra.Command {
	var root string
	var revoke bool
	cmd := &cobra.Command{
		Use:   "trust [flags]",
		Short: "Let the project's .sandboxfs.yaml loosen the defaults",
		Long: `Show what the project's .sandboxfs.yaml loosens, and let it do so. It may then do all
that a file given with --policy may. Any change to it, or to a file that it loads,
ends the trust.

If git tracks a credential file with a real key in it, this also lets the sandbox see
that key.`,
		Example: "  sandboxfs trust\n  sandboxfs trust --revoke",
		Args:    wantArgs(0, 0, "no arguments; name a directory with --root"),
		RunE: func(*cobra.Command, []string) error {
			if _, err := sessions.StateDir(); err != nil {
				return errors.New("only a person outside the sandbox can trust a policy; tell the user what it should allow")
			}
			if revoke {
				return revokeTrust(root)
			}
			trusted, err := sandbox.Trust(root)
			if err != nil {
				return err
			}
			return printTrusted(trusted)
		},
	}
	addRootFlag(cmd, &root, "the project's directory")
	cmd.Flags().BoolVar(&revoke, "revoke", false, "end the trust")
	return cmd
}

func printTrusted(trusted sandbox.Trusted) error {
	out := newOutput()
	for _, l := range trusted.Loosenings {
		out.line("%s: %s: %s", out.paint(bold, quote.Name(l.Source)), l.What, out.paint(yellow, quote.Line(l.Value)))
	}
	for _, file := range trusted.Keys {
		out.line("%s: %s", out.paint(bold, quote.Name(string(file.Path))), out.paint(yellow, "the sandbox can see the key that git has in it"))
	}
	if trusted.Loosenings == nil && trusted.Files != nil {
		out.line("the policy loosens nothing")
	}
	var paths []string
	for _, file := range slices.Concat(trusted.Files, trusted.Keys) {
		paths = append(paths, string(file.Path))
	}
	const shown = 10
	out.line("trusted until changed, in %s: %s", quote.Name(string(trusted.Root)), quote.List(paths, shown))
	out.line("to take this back: sandboxfs trust --revoke")
	return out.flush()
}

func revokeTrust(root string) error {
	project, err := projectroot.Find(root)
	if err != nil {
		return err
	}
	wasTrusted, err := trust.Revoke(project.Root)
	if err != nil {
		return err
	}
	out := newOutput()
	if wasTrusted {
		out.line("%s is no longer trusted; a live session follows at its next reload", quote.Name(project.Root))
	} else {
		out.line("%s was not trusted", quote.Name(project.Root))
	}
	return out.flush()
}
