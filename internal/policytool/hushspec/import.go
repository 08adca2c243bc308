// Package hushspec converts a HushSpec document (github.com/backbay-labs/hush) to a sandboxfs policy.
//
// Where the two languages differ, the conversion takes the stricter side: an allow is narrowed or left out, and a deny
// is made broader. A note names each such entry, and each deny that has no equivalent at all.
// The differences that hold for every document get no note, and are listed in docs/extending.md.
package hushspec

import (
	"fmt"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

// maxPolicyBytes bounds the output. A policy of this size is within each of the loader's limits on values and patterns.
const maxPolicyBytes = 400 << 10

// Imported is a policy's text, and one line for each thing that was not carried over. The text repeats those lines in comments.
type Imported struct {
	Text  string
	Notes []string
}

// Import converts file, with the files that it extends, to a policy for root. root is absolute, with symlinks resolved.
func Import(file, root string) (Imported, error) {
	doc, err := resolve(file)
	if err != nil {
		return Imported{}, err
	}
	c := &converter{root: root}
	for _, kind := range blockKinds {
		c.convertBlock(kind, doc.blocks[kind.name])
	}
	for _, name := range extensionNames {
		if extension := doc.extensions[name]; extension.Given() {
			c.note(extension, "the extension %s is left out: it has no equivalent, so what only it refuses is allowed", name)
		}
	}
	text := c.policyText(file)
	if len(text) > maxPolicyBytes {
		return Imported{}, fmt.Errorf("the policy from %s would be larger than %d KiB; replace long lists with wildcards", quote.Single(file), maxPolicyBytes>>10)
	}
	return Imported{Text: text, Notes: c.notes}, nil
}

// converter collects the parts of one policy.
type converter struct {
	root   string
	rules  yamlWriter
	guards yamlWriter
	notes  []string
}

// convertBlock converts one rule block, if the document has it and it is enabled.
func (c *converter) convertBlock(kind blockKind, b mapping) {
	if !b.Given() || !b.boolean("enabled", kind.enabledByDefault) {
		return
	}
	if kind.convert == nil {
		c.note(b.Value, "%s is left out: it has no equivalent, so what only it refuses is allowed", kind.name)
		return
	}
	// A block can only refuse, so applying it at all times is the stricter choice.
	if conditions, _ := b.fields["when"].Entries(); len(conditions) > 0 {
		c.note(b.fields["when"], "the condition of %s is left out: the block always applies", kind.name)
	}
	kind.convert(c, b)
}

// note records something that was not carried over, with the file and line of at.
func (c *converter) note(at strictyaml.Value, format string, args ...any) {
	c.notes = append(c.notes, quote.Line(at.Source()+": "+fmt.Sprintf(format, args...)))
}

// noteEntry is like note for one entry of a list. Its message starts with the list's name and the entry's text.
func (c *converter) noteEntry(e entry, format string, args ...any) {
	const maxShown = 100
	shown := fmt.Sprintf("%.*s", maxShown, e.text)
	if shown != e.text {
		shown += "…"
	}
	c.note(e.Value, "%s %s %s", e.list, quote.Single(shown), fmt.Sprintf(format, args...))
}

// effect says what a match does to an action. It decides which way an inexact entry may err.
type effect int

const (
	// restricts marks an entry that may match more than it does in HushSpec.
	restricts effect = iota
	// permits marks an entry that may match less than it does in HushSpec.
	permits
)
