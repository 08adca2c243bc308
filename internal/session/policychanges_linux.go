package session

// This file compares the policy in force with the one that a reload has read.

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/session/sandbox"
)

// checkNothingIsLost refuses a policy that looks like an accident, such as the checkout of another branch or a save that is half done.
func checkNothingIsLost(old, next sandbox.Compiled) error {
	const way = "; if that is meant, start a new session"
	for _, file := range old.Files {
		if _, err := os.Lstat(file); errors.Is(err, fs.ErrNotExist) {
			return errors.New(quote.Single(file) + " has vanished" + way)
		}
	}
	nowEmpty := map[string]bool{}
	for _, p := range next.Policies {
		for _, file := range p.Files {
			nowEmpty[file] = !slices.Contains(p.Protecting, file)
		}
	}
	for _, p := range old.Policies {
		if i := slices.IndexFunc(p.Protecting, func(file string) bool { return nowEmpty[file] }); i >= 0 {
			return errors.New(quote.Single(p.Protecting[i]) + " has lost all its rules" + way)
		}
	}
	return nil
}

// changesBetween gives a line for each rule, guard and default that only one of two pipelines has.
func changesBetween(old, next *guard.Pipeline) (lines []quote.Text) {
	before := describe(old)
	after := describe(next)
	addMissing := func(verb string, some, others []string) {
		slices.Sort(others)
		for _, line := range some {
			if _, isShared := slices.BinarySearch(others, line); !isShared {
				lines = append(lines, quote.Text(verb+line))
			}
		}
	}
	addMissing("removed  ", before, slices.Clone(after))
	addMissing("added    ", after, before)
	const shown = 50
	if more := len(lines) - shown; more > 0 {
		return append(lines[:shown], quote.Text(fmt.Sprintf("and %d more changes", more)))
	}
	return lines
}

// describe leaves out line numbers, which an edit elsewhere in the file would change.
func describe(pipeline *guard.Pipeline) (lines []string) {
	for _, summary := range pipeline.Summaries() {
		for _, rule := range summary.Rules {
			line := listPatterns(rule.Paths)
			if rule.Except != nil {
				line += " except " + listPatterns(rule.Except)
			}
			line += ": " + rule.Effect
			if rule.Final {
				line += "; final"
			}
			lines = append(lines, line)
		}
		if summary.Text != "" {
			lines = append(lines, strings.TrimSpace(summary.Guard+" "+summary.Severity)+": "+summary.Text)
		}
		if summary.Default != nil {
			lines = append(lines, "default: "+summary.Default.String())
		}
	}
	return lines
}

func listPatterns(patterns []index.Pattern) string {
	var texts []string
	for _, p := range patterns {
		texts = append(texts, p.Written())
	}
	return strings.Join(slices.Compact(texts), ", ")
}
