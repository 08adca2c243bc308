package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/inspect/client"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/inspect/search"
	"github.com/sandboxfs/sandboxfs/internal/session/sandbox"
)

// question holds the flags shared by the commands that query the tree under a policy, such as inspect, grep and glob.
type question struct {
	spec   sandbox.PolicySpec
	asJSON bool
}

func (q *question) addFlags(cmd *cobra.Command) {
	addRootFlag(cmd, &q.spec.Root, "the directory that the policy is about; inside a sandbox, its own")
	addPolicyFlags(cmd, &q.spec)
	cmd.Flags().BoolVar(&q.asJSON, "json", false, "print one JSON object a line")
}

// with calls body with a client and the output, then flushes the output and closes the client.
func (q *question) with(body func(*client.Client, *output) error) error {
	c, err := client.Open(q.spec, warn)
	if err != nil {
		return err
	}
	defer c.Close()
	out := newOutput()
	err = body(c, out)
	if flushErr := out.flush(); flushErr != nil {
		return flushErr
	}
	return err
}

func newGrepCommand() *cobra.Command {
	var q question
	r := query.Request{Op: query.GrepOp}
	cmd := &cobra.Command{
		Use:   "grep [flags] PATTERN [PATH...]",
		Short: "Count the lines that match in each file, under the policy",
		Long: `Print the path and the number of matching lines of each text file that may be
searched. PATTERN is a regular expression, much as for grep -E. A file that may not
be read is searched only for whole words, and 100 times in a session. Binary files,
symlinks and .git are left out. The status is 1 if nothing matches, or something
was refused.`,
		Example: `  sandboxfs grep -i 'todo|fixme' src
  sandboxfs grep --content -F 'func main('`,
		Args: wantArgs(1, -1, "a pattern, and any paths"),
		RunE: func(_ *cobra.Command, args []string) error {
			r.Pattern = quote.Text(args[0])
			if len(args) == 1 {
				args = append(args, ".")
			}
			return q.with(func(c *client.Client, out *output) error {
				reply, err := c.Ask(r, args[1:]...)
				if err != nil {
					return err
				}
				if r.Content {
					err = q.printLines(c, out, r, reply)
				} else {
					q.printMatches(c, out, reply)
				}
				return finishSearch(out, reply, err)
			})
		},
	}
	q.addFlags(cmd)
	cmd.Flags().BoolVarP(&r.IgnoreCase, "ignore-case", "i", false, "match either letter case")
	cmd.Flags().BoolVarP(&r.Fixed, "fixed-strings", "F", false, "take PATTERN as plain text")
	cmd.Flags().BoolVar(&r.Content, "content", false, "print the matching lines, of the files that may be read")
	return cmd
}

func newGlobCommand() *cobra.Command {
	var q question
	cmd := &cobra.Command{
		Use:   "glob [flags] PATTERN",
		Short: "List the paths that a pattern covers, under the policy",
		Long: `List what may be searched and is covered by PATTERN, which is read as in a policy,
from the working directory, or from the root if it starts with sandbox/.
The status is 1 if nothing matches.`,
		Example: `  sandboxfs glob '*.go'
  sandboxfs glob 'src/**/*_test.{go,py}'`,
		Args: wantArgs(1, 1, "one pattern, in quotes so that the shell leaves it alone"),
		RunE: func(_ *cobra.Command, args []string) error {
			return q.with(func(c *client.Client, out *output) error {
				from := c.Dir
				if strings.HasPrefix(args[0], "sandbox/") {
					from = c.Root
				}
				reply, err := c.Ask(query.Request{Op: query.GlobOp, Pattern: quote.Text(args[0])}, from)
				if err != nil {
					return err
				}
				q.printMatches(c, out, reply)
				return finishSearch(out, reply, nil)
			})
		},
	}
	q.addFlags(cmd)
	return cmd
}

func (q *question) printMatches(c *client.Client, out *output, reply query.Reply) {
	for _, m := range reply.Matches {
		switch name := quote.Name(c.FromDir(string(m.Path))); {
		case q.asJSON:
			out.json(m)
		case m.Count > 0:
			out.line("%s:%d", name, m.Count)
		default:
			out.line("%s", name)
		}
	}
}

// printLines reads the files itself, since a reply never holds content.
func (q *question) printLines(c *client.Client, out *output, r query.Request, reply query.Reply) error {
	matcher, err := search.NewMatcher(string(r.Pattern), r.MatchOptions())
	if err != nil {
		return err
	}
	refused := map[quote.Text]bool{}
	scanner := matcher.NewScanner()
	for _, refusal := range reply.Refusals {
		refused[refusal.Path] = true
	}
	for _, m := range reply.Matches {
		if refused[m.Path] {
			q.printMatches(c, out, query.Reply{Result: search.Result{Matches: []search.Match{m}}})
			continue
		}
		name := quote.Name(c.FromDir(string(m.Path)))
		err := scanner.ScanFile(filepath.Join(c.Root, string(m.Path)), func(number int, line []byte) {
			if q.asJSON {
				out.json(struct {
					Path quote.Text `json:"path"`
					Line int        `json:"line"`
					Text quote.Text `json:"text"`
				}{m.Path, number, quote.Text(line)})
			} else {
				out.line("%s:%d:%s", name, number, sourceLine(line))
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// sourceLine escapes a line's control characters, except for tabs.
func sourceLine(line []byte) string {
	fields := strings.Split(strings.TrimSuffix(string(line), "\r"), "\t")
	for i, field := range fields {
		fields[i] = quote.Line(field)
	}
	return strings.Join(fields, "\t")
}

// finishSearch reports refusals and truncation on standard error, and returns the search's exit status.
func finishSearch(out *output, reply query.Reply, err error) error {
	_ = out.flush() // results must precede standard error; the last flush reports any error
	for _, refusal := range reply.Refusals {
		fmt.Fprintln(os.Stderr, refusal.Line())
	}
	if reply.WordsOnly > 0 {
		warn("only whole words were matched in " + quote.Count(reply.WordsOnly, "file") + " that may not be read")
	}
	if reply.Capped {
		warn(fmt.Sprintf("the result is incomplete, as a search stops at %d files or after %v; narrow the pattern or the paths", search.MaxResults, search.MaxTime))
	}
	if err == nil && (len(reply.Matches) == 0 || len(reply.Refusals) > 0) {
		return statusNo
	}
	return err
}
