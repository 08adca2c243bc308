package learn

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// maxListed bounds a list of paths in a comment.
const maxListed = 20

// draft is the policy's text as it is written.
type draft struct {
	text     strings.Builder
	warnings []string
}

func (d *draft) line(format string, args ...any) { fmt.Fprintf(&d.text, format+"\n", args...) }

func (d *draft) warn(message string, details []string) {
	if more := len(details) - maxListed; more > 0 {
		details = append(details[:maxListed], fmt.Sprintf("and %d more", more))
	}
	d.line("#\n# WARNING: %s", quote.Line(message))
	d.warnings = append(d.warnings, message)
	for _, detail := range details {
		d.line("#   %s", quote.Line(detail))
		d.warnings = append(d.warnings, "  "+detail)
	}
}

// rules writes one rule for each set of rights. A pattern with exceptions gets a rule of its own, because a rule's
// exceptions apply to all its patterns.
func (d *draft) rules(grants []*grant) {
	type key struct {
		allow groups.Set
		sole  *grant
	}
	var keys []key
	members := map[key][]*grant{}
	for _, g := range grants {
		k := key{allow: g.allow}
		if len(g.except) > 0 {
			k.sole = g
		}
		if members[k] == nil {
			keys = append(keys, k)
		}
		members[k] = append(members[k], g)
	}
	slices.SortStableFunc(keys, func(a, b key) int { return cmp.Compare(a.allow, b.allow) })
	if len(keys) > 0 {
		d.line("rules:")
	}
	for _, k := range keys {
		d.rule(members[k])
	}
}

func (d *draft) rule(grants []*grant) {
	first := grants[0]
	names := first.allow
	if names&write == write {
		names &^= edit
	}
	if len(grants) == 1 {
		d.line("  - path: %s", first.entry())
	} else {
		d.line("  - path:")
		for _, g := range grants {
			d.line("      - %s", g.entry())
		}
	}
	if len(first.except) > 0 {
		d.line("    except: [%s]", quoted(first.except))
	}
	d.line("    allow: [%s]", names)
}

// entry returns the quoted pattern with its comment. A Go string literal of UTF-8 text is also a valid YAML string with
// the same value.
func (g *grant) entry() string {
	var notes []string
	if g.note == temporary {
		notes = append(notes, temporary+", as "+quote.Single(g.node.name))
	} else if g.note != "" {
		notes = append(notes, g.note)
	}
	if g.widened {
		notes = append(notes, "shares the rights of the other end of a rename or link")
	}
	if strings.Contains(g.pattern, nonASCIIClass) {
		notes = append(notes, nonASCIIClass+" stands for a character that a pattern cannot hold")
	}
	if notes == nil {
		return strconv.Quote(g.pattern)
	}
	return strconv.Quote(g.pattern) + "   # " + strings.Join(notes, "; ")
}

func quoted(patterns map[string]bool) string {
	texts := slices.Sorted(maps.Keys(patterns))
	for i, text := range texts {
		texts[i] = strconv.Quote(text)
	}
	return strings.Join(texts, ", ")
}
