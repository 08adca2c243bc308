package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/history/review"
	"github.com/sandboxfs/sandboxfs/internal/session"
	"github.com/sandboxfs/sandboxfs/internal/session/sandbox"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessions"
)

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
}

// wantArgs checks the number of arguments. most is -1 for any number.
func wantArgs(least, most int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return usageError(cmd, fmt.Errorf("%s takes %s", cmd.Name(), what))
		}
		return nil
	}
}

// groupOnly sets up a command that only groups subcommands. A mistyped subcommand becomes a one-line error,
// where cobra would print help and succeed.
func groupOnly(group *cobra.Command) *cobra.Command {
	group.Args = cobra.ArbitraryArgs
	group.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		var names []string
		for _, sub := range cmd.Commands() {
			names = append(names, sub.Name())
		}
		name, err := strictyaml.Choose("command", args[0], names)
		if err == nil {
			err = fmt.Errorf("the command is spelled %q", name)
		}
		return err
	}
	return group
}

// nonEmpty is a flag that refuses "", which an unset shell variable would
// otherwise turn into the default.
type nonEmpty struct {
	value *string
	kind  string
}

func (f nonEmpty) String() string { return *f.value }
func (f nonEmpty) Type() string   { return f.kind }

func (f nonEmpty) Set(text string) error {
	*f.value = text
	if text == "" {
		return errors.New("it is empty")
	}
	return nil
}

// onOff is a flag that reads on or off.
type onOff struct{ value *bool }

func (f onOff) Type() string { return "on|off" }

func (f onOff) String() string {
	if *f.value {
		return "on"
	}
	return "off"
}

func (f onOff) Set(text string) error {
	word, err := strictyaml.Choose("value", text, []string{"on", "off"})
	*f.value = word == "on"
	return err
}

// parsed is a flag whose value is converted by a parse function.
type parsed[T any] struct {
	value *T
	kind  string
	parse func(string) (T, error)
}

func (f parsed[T]) String() string { return "" }
func (f parsed[T]) Type() string   { return f.kind }

func (f parsed[T]) Set(text string) (err error) {
	*f.value, err = f.parse(text)
	return err
}

func addRootFlag(cmd *cobra.Command, root *string, usage string) {
	cmd.Flags().Var(nonEmpty{root, "DIR"}, "root", usage+" (default: the project around the working directory)")
	_ = cmd.MarkFlagDirname("root")
}

func addPolicyFlags(cmd *cobra.Command, spec *sandbox.PolicySpec) {
	cmd.Flags().Var(nonEmpty{&spec.Policy, "FILE"}, "policy", "a policy, or a preset's name, to apply beside the default preset and the root's .sandboxfs.yaml")
	_ = cmd.MarkFlagFilename("policy", "yaml", "yml")
	cmd.Flags().StringArrayVar(&spec.Scope, "scope", nil, "grant only `PATTERN`, or PATTERN:NAME,NAME for only those groups and tools (repeatable)")
}

func addSessionFlags(cmd *cobra.Command, options *session.Options) {
	options.Warn = warn
	options.Notify = true
	options.History = true
	addPolicyFlags(cmd, &options.PolicySpec)
	flags := cmd.Flags()
	flags.Var(nonEmpty{&options.Log, "FILE"}, "log", "append records to this file (default: one in the state directory)")
	flags.Var(nonEmpty{&options.ID, "ID"}, "session", "the session's id (default: a new one)")
	flags.Var(onOff{&options.Notify}, "notify", "write each refusal to the refused process's standard error")
	flags.Var(onOff{&options.History}, "history", "keep the earlier state of what is changed, for diff and undo")
	flags.StringArrayVar(&options.Labels, "label", nil, "tag every record with `KEY=VALUE` (repeatable)")
	flags.BoolVar(&options.AuditOnly, "audit-only", false, "record what would be refused, and let it through")
	flags.Var(parsed[time.Duration]{&options.AskTimeout, "DURATION", parseAskTimeout}, "ask-timeout",
		"how long an operation waits for an answer in 'sandboxfs watch' (default and longest: 60s)")
	flags.BoolVar(&options.LogReads, "log-reads", false, "also record allowed reads and listings, and each change in generated folders")
}

func parseAskTimeout(text string) (time.Duration, error) {
	timeout, err := strictyaml.ParseDuration(text)
	if err == nil && timeout > approval.MaxWait {
		err = errors.New("an operation waits for 60s at most")
	}
	return timeout, err
}

// sessionChoice holds the --session and --root flags, which select the session that a command acts on.
type sessionChoice struct{ id, root string }

func (c *sessionChoice) addFlags(cmd *cobra.Command) {
	cmd.Flags().Var(nonEmpty{&c.id, "ID"}, "session", "the session with this id")
	addRootFlag(cmd, &c.root, "the newest session of this directory")
	cmd.MarkFlagsMutuallyExclusive("session", "root")
}

func (c *sessionChoice) find() (sessionstore.Session, error) { return sessions.Find(c.id, c.root) }

func (c *sessionChoice) findLive() (sessionstore.Session, error) {
	return sessions.FindLive(c.id, c.root)
}

// isNamed reports whether the user gave --session or --root.
func (c *sessionChoice) isNamed(cmd *cobra.Command) bool {
	return cmd.Flags().Changed("session") || cmd.Flags().Changed("root")
}

// addReviewFlags adds the flags that select the changes for diff and undo.
func addReviewFlags(cmd *cobra.Command, request *review.Request) {
	request.Warn = warn
	request.FindSession = sessions.Find
	cmd.Flags().Var(nonEmpty{&request.Session, "ID"}, "session", "the session with this id")
	addRootFlag(cmd, &request.Root, "this directory's newest session that changed something")
	cmd.Flags().Var(nonEmpty{&request.Since, "NAME"}, "since", "only the changes after this checkpoint")
	cmd.Flags().BoolVar(&request.Last, "last", false, "only the changes after the latest checkpoint that has any")
	cmd.MarkFlagsMutuallyExclusive("session", "root")
	cmd.MarkFlagsMutuallyExclusive("since", "last")
}
