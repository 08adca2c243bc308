//go:build manual

package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// With this tag the program only writes its man pages, so the released binary contains none of this code:
//
//	go run -tags manual ./cmd/sandboxfs DIR
func init() {
	if len(os.Args) != 2 {
		log.Fatal("name the folder for the man pages")
	}
	if err := writePages(newRootCommand(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

func writePages(cmd *cobra.Command, dir string) error {
	for _, sub := range subcommands(cmd) {
		if err := writePages(sub, dir); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, pageName(cmd)+".1"), []byte(page(cmd)), 0o644)
}

func subcommands(cmd *cobra.Command) (available []*cobra.Command) {
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			available = append(available, sub)
		}
	}
	return available
}

func pageName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func page(cmd *cobra.Command) string {
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	synopsis := cmd.UseLine()
	if cmd.HasSubCommands() {
		synopsis = cmd.CommandPath() + " COMMAND"
	}
	var b strings.Builder
	fmt.Fprintf(&b, ".TH %s 1 \"\" \"sandboxfs %s\"\n.nh\n.ad l\n", strings.ToUpper(pageName(cmd)), versionText())
	fmt.Fprintf(&b, ".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n%s\n", pageName(cmd), roff(cmd.Short), roff(synopsis))
	if cmd.Long != "" {
		b.WriteString(".SH DESCRIPTION\n" + paragraphs(cmd.Long))
	}
	if cmd.HasSubCommands() {
		b.WriteString(".SH COMMANDS\n")
	}
	for _, sub := range subcommands(cmd) {
		fmt.Fprintf(&b, ".TP\n.BR %s (1)\n%s\n", roff(pageName(sub)), roff(sub.Short))
	}
	b.WriteString(".SH OPTIONS\n")
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { b.WriteString(option(flag)) })
	b.WriteString(".SH EXAMPLES\n" + paragraphs(cmd.Example))
	if cmd.HasParent() {
		fmt.Fprintf(&b, ".SH SEE ALSO\n.BR %s (1)\n", roff(pageName(cmd.Parent())))
	}
	return b.String()
}

func option(flag *pflag.Flag) string {
	if flag.Hidden {
		return ""
	}
	names := "--" + flag.Name
	if flag.Shorthand != "" {
		names = "-" + flag.Shorthand + ", " + names
	}
	value, usage := pflag.UnquoteUsage(flag)
	switch flag.DefValue {
	case "", "false", "0", "0s", "[]":
	default:
		usage += " (default: " + flag.DefValue + ")"
	}
	return fmt.Sprintf(".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff(names), roff(value), roff(usage))
}

// paragraphs converts text to roff paragraphs. One that has an indented line keeps its line breaks.
func paragraphs(text string) (marked string) {
	for paragraph := range strings.SplitSeq(strings.Trim(text, "\n"), "\n\n") {
		if lines := "\n" + paragraph; strings.Contains(lines, "\n ") || strings.Contains(lines, "\n\t") {
			marked += ".PP\n.nf\n" + roff(paragraph) + "\n.fi\n"
		} else {
			marked += ".PP\n" + roff(paragraph) + "\n"
		}
	}
	return marked
}

// roff escapes text so that no line is read as a roff request, and so that a command can be copied from the page.
func roff(text string) string {
	return `\&` + strings.NewReplacer(
		`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`, "\n", "\n\\&",
	).Replace(text)
}
