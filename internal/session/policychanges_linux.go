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
	"github.com/sandboxfs/sandboxfs/policy"
)

// checkNothingIsLost refuses a policy that looks like an accident, such as the checkout of another branch or a save that is half done.
func checkNothingIsLost(old, next sandbox.Compiled) error {
	const way = "; if that is meant, start a new session"
	for _, file := range old.Files {
		if _, err := os.Lstat(file); errors.Is(err, fs.ErrNotExist) {
			return errors.New(quote.Single(file) + " has vanished" + way)
		}
	}
	for _, before := range old.Policies {
		for _, after := range next.Policies {
			if i := slices.IndexFunc(after.Files, func(file string) bool { return hasLostItsRules(file, before, after) }); i >= 0 {
				return errors.New(quote.Single(after.Files[i]) + " has lost all its rules" + way)
			}
		}
	}
	return nil
}

// hasLostItsRules is also true of a file that had only presets or guards, and now has nothing that can refuse.
func hasLostItsRules(file string, before, after *policy.Policy) bool {
	if slices.Contains(before.WithRules, file) {
		return !slices.Contains(after.WithRules, file)
	}
	return slices.Contains(before.Protecting, file) && !slices.Contains(after.Protecting, file)
}

// changesBetween gives a line for each rule, guard, default and setting that only one of two policies has.
func changesBetween(old, next sandbox.Compiled) (lines []quote.Text) {
	before := append(describe(old.Pipeline), describeSettings(old.Policies)...)
	after := append(describe(next.Pipeline), describeSettings(next.Policies)...)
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
	if lines == nil && old.Hash == next.Hash {
		return []quote.Text{"nothing has changed"}
	}
	if lines == nil {
		return []quote.Text{"its text has changed, but no pattern, verdict or setting that is listed here"}
	}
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

// describeSettings gives a line for each history key, and for each value under jail.
func describeSettings(stack policy.Stack) (lines []string) {
	for _, section := range stack.History() {
		entries, _ := section.Value.Entries() // the policy has loaded
		for _, entry := range entries {
			lines = append(lines, "history "+entry.Key+": "+entry.OneLine())
		}
	}
	add := func(key string, values ...string) {
		for _, value := range values {
			lines = append(lines, "jail "+key+": "+value+" (from the next run on)")
		}
	}
	addPaths := func(key string, paths []policy.HostPath) {
		for _, p := range paths {
			add(key, p.Path)
		}
	}
	jail := stack.Jail()
	addPaths("writable", jail.Writable)
	addPaths("readable", jail.Readable)
	addPaths("hide", jail.Hide)
	addPaths("device", jail.Devices)
	add("share", jail.Share...)
	add("env", jail.Env...)
	if jail.NoNetwork {
		add("net", "none")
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
