package hushspec

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// policyText joins the notes, the rules and the guards.
func (c *converter) policyText(file string) string {
	var w yamlWriter
	w.line("# Imported from the HushSpec document %s, for the root %s.", quote.Single(file), quote.Single(c.root))
	w.line("# Its paths are judged only inside the root. docs/extending.md lists the other differences.")
	if len(c.notes) > 0 {
		w.line("#")
		w.line("# Not carried over as written:")
	}
	for _, note := range c.notes {
		w.line("#   %s", note)
	}
	w.line("default: allow")
	if c.rules.Len() > 0 {
		w.line("rules:")
		w.WriteString(c.rules.String())
	}
	if c.guards.Len() > 0 {
		w.line("guards:")
		w.WriteString(c.guards.String())
	}
	return w.String()
}

// yamlWriter builds YAML text. Text from a document must reach it through list or scalar, or through package quote for a comment.
type yamlWriter struct{ strings.Builder }

func (w *yamlWriter) line(format string, args ...any) {
	w.WriteString(fmt.Sprintf(format, args...) + "\n")
}

// list writes a list under a key of a rule or a guard. It drops repeated items.
func (w *yamlWriter) list(key string, items []string) {
	if len(items) == 0 {
		w.line("    %s: []", key)
		return
	}
	w.line("    %s:", key)
	seen := map[string]bool{}
	for _, item := range items {
		if !seen[item] {
			w.line("      - %s", scalar(item))
		}
		seen[item] = true
	}
}

// optionalList is like list, but writes nothing if there are no items.
func (w *yamlWriter) optionalList(key string, items []string) {
	if len(items) > 0 {
		w.list(key, items)
	}
}

// scalar writes text as a YAML string of printable characters, on one line.
func scalar(text string) string {
	if quote.Line(text) == text {
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	// For valid UTF-8, each of Go's escapes means the same in YAML.
	return strconv.Quote(text)
}
