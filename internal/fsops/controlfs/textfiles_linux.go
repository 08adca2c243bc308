package controlfs

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/inspect"
)

const (
	// The README is for an agent's prompt, so it stays short whatever the policy.
	maxRulesShown    = 40
	maxPatternsShown = 6
	maxRefusalsShown = 20
)

const introduction = `This directory is a sandbox: every file operation in it is held to a policy.
A refusal is "Permission denied", with a line from sandboxfs that gives the reason.
Refusals are deliberate. Do not look for a way round one: follow its alternative, or tell the user.

`

const advice = `
The groups: read; search is listing and finding; mutate-content is creating and changing files;
mutate-structure is mkdir, delete, move and link; change is both. Of the rules, the most specific wins.
What may not be searched is left out of listings.

A held change succeeds, and you see it, so carry on. It reaches the host once the user runs sandboxfs accept outside.
Where git checks out or merges a file that a rule protects, that change is held too, so git works as usual.

Ask before you try. The program is .sandboxfs/bin/sandboxfs in this directory:
  sandboxfs inspect PATH   what is allowed there; --tree for a whole folder
  sandboxfs why            the latest refusals; so does cat .sandboxfs/why
  sandboxfs grep PATTERN   paths and counts; for a whole word, even of files that may not be read
`

// readmeText returns the content of .sandboxfs/README, which sums the policy up.
func (b *Backend) readmeText() string {
	rules, readDefault, writeDefault := b.rulesView().Rules()
	var text strings.Builder
	text.WriteString(introduction)
	for i, rule := range rules {
		if i == maxRulesShown {
			fmt.Fprintf(&text, "- and %d more rules\n", len(rules)-i)
			break
		}
		fmt.Fprintf(&text, "- %s\n", quote.Line(describeRule(rule)))
	}
	if readDefault == writeDefault {
		fmt.Fprintf(&text, "- anything else: %s\n", readDefault)
	} else {
		fmt.Fprintf(&text, "- anything else: %s reading, %s writing\n", readDefault, writeDefault)
	}
	for _, summary := range b.rulesView().GuardSummaries() {
		fmt.Fprintf(&text, "- besides, %s\n", quote.Line(summary))
	}
	return text.String() + b.confinementText() + advice
}

// confinementText describes the confinement. It returns "" under mount.
func (b *Backend) confinementText() string {
	if b.Confinement == nil {
		return ""
	}
	return "\nOutside this directory, the flags that the user gave 'sandboxfs run' decide:\n- " + strings.Join(b.Confinement.Lines(), "\n- ") + "\n"
}

func describeRule(rule inspect.RuleSummary) string {
	text := rule.Patterns(maxPatternsShown) + ": " + rule.Effect
	if rule.Guard == guard.ScopeName && rule.Source != guard.StartSource {
		return "the scope, outside of which everything is refused, includes " + text
	}
	if why := cmp.Or(rule.Reason, rule.Alternative); why != "" {
		text += " (" + string(why) + ")"
	}
	return text
}

// whyText returns the content of .sandboxfs/why, which lists the latest refusals.
func (b *Backend) whyText() string {
	records := b.Enforcer().RecentDenials()
	if len(records) == 0 {
		return "Nothing has been refused in this session.\n"
	}
	var text strings.Builder
	for _, record := range records[max(len(records)-maxRefusalsShown, 0):] {
		text.WriteString(record.Line() + "\n")
	}
	return text.String()
}
