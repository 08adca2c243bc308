package hushspec

import (
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// These are HushSpec's defaults for patch_integrity.
const (
	defaultMaxAdditions = 1000
	defaultMaxDeletions = 500
)

func (c *converter) convertSecretPatterns(b mapping) {
	var patterns yamlWriter
	count := 0
	for _, item := range b.entries("patterns") {
		secret, _ := readSecretPattern(item.Value) // the schema has checked it
		item.text = secret.text("name")
		pattern, err := convertRegexp(secret.text("pattern"), count)
		if err != nil {
			c.noteEntry(item, "is left out: %v", err)
			continue
		}
		if secret.text("severity") == "warn" {
			c.noteEntry(item, "is stricter: it refuses the write, since secret_leak cannot ask")
		}
		patterns.line("      - {name: %s, pattern: %s}", scalar(quote.Line(item.text)), scalar(pattern))
		count++
	}
	if count == 0 {
		return
	}
	c.guards.line("  secret_leak:")
	c.guards.line("    patterns:")
	c.guards.WriteString(patterns.String())
	// Even an empty list is written, because it replaces the paths that the guard skips by default.
	c.guards.list("skip_paths", c.skippedPaths(b.entries("skip_paths")))
}

// skippedPaths keeps the entries that name all of a directory's content. A guard skips everything beneath a match, so any other would skip too much.
func (c *converter) skippedPaths(entries []entry) (patterns []string) {
	for _, e := range entries {
		if !strings.HasSuffix(e.text, anyDepth) {
			c.noteEntry(e, "is left out: here it would also skip all that is in a folder of that name")
			continue
		}
		patterns = append(patterns, c.pathPatterns([]entry{e}, permits)...)
	}
	return patterns
}

func (c *converter) convertPatchIntegrity(b mapping) {
	forbidden := b.entries("forbidden_patterns")
	for _, e := range forbidden {
		if mayNeedDiffMarker(e.text) {
			c.noteEntry(e, "may match less: here it sees each added line without the + of a diff")
		}
	}
	c.guards.line("  patch_integrity:")
	c.guards.line("    max_additions: %d", b.count("max_additions", defaultMaxAdditions))
	c.guards.line("    max_deletions: %d", b.count("max_deletions", defaultMaxDeletions))
	c.guards.optionalList("forbidden_patterns", c.regexps(forbidden))
	// The empty list replaces the paths that the guard skips by default. HushSpec skips none.
	c.guards.list("skip_paths", nil)
	if b.boolean("require_balance", false) {
		c.note(b.fields["require_balance"], "patch_integrity.require_balance is left out: the ratio of added to removed lines is not judged")
	}
}

func (c *converter) convertShellCommands(b mapping) {
	forbidden := c.regexps(b.entries("forbidden_patterns"))
	if len(forbidden) == 0 {
		return
	}
	c.guards.line("  shell_command:")
	c.guards.list("forbidden_patterns", forbidden)
}

// regexps converts the regular expressions for one guard.
func (c *converter) regexps(entries []entry) (patterns []string) {
	for _, e := range entries {
		pattern, err := convertRegexp(e.text, len(patterns))
		if err != nil {
			c.noteEntry(e, "is left out: %v", err)
			continue
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}
