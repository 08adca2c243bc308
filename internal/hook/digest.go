package hook

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

const (
	// maxDigest is below the size at which a harness moves a reply into a file: 10,000 characters in Claude Code, 2,500 tokens in Codex.
	maxDigest = 6000
	maxLine   = 1000
	maxName   = 200
	// maxAlike is how many further paths are named for one cause.
	maxAlike = 5
)

const (
	opening = "The sandbox's policy refused these operations since the last report. Paths are from the sandbox's root.\n"
	dropped = "There were earlier refusals too, more than are kept.\n"
	closing = "Refusals are deliberate: follow the alternative, as a plain retry or another tool gets the same answer. " +
		"The rules are in .sandboxfs/README, and the latest refusals in .sandboxfs/why."
		// frame is the space reserved for the three texts above, and for the count of omitted refusals.
	frame = len(opening+dropped+closing) + 50
)

// digest sums up refusals and held changes, oldest first, for a model to read.
func digest(records []audit.Record, capped bool) string {
	held := slices.DeleteFunc(slices.Clone(records), func(r audit.Record) bool { return !r.Held })
	refused := slices.DeleteFunc(slices.Clone(records), func(r audit.Record) bool { return r.Held })
	switch {
	case len(held) == 0:
		return digestRefusals(refused, capped)
	case len(refused) == 0:
		return digestHolds(held)
	}
	return digestHolds(held) + "\n" + digestRefusals(refused, capped)
}

// digestHolds puts held changes into at most maxLine bytes, besides the advice.
func digestHolds(records []audit.Record) string {
	var names []string
	for _, r := range records {
		names = append(names, string(r.Path))
	}
	return "The sandbox holds the change to " + shorten(quote.List(slices.Compact(names), maxAlike), maxLine) + ": " + audit.HeldAdvice + "."
}

// digestRefusals puts refusals into at most maxDigest bytes.
func digestRefusals(records []audit.Record, capped bool) string {
	var body strings.Builder
	omitted := 0
	for _, alike := range byCause(records) {
		if text := describe(alike); body.Len()+len(text) <= maxDigest-frame {
			body.WriteString(text)
		} else {
			omitted += len(alike)
		}
	}
	if omitted > 0 {
		fmt.Fprintf(&body, "And %d more, for other reasons.\n", omitted)
	}
	if capped {
		body.WriteString(dropped)
	}
	return opening + body.String() + closing
}

// byCause gathers the refusals that differ only in their path or host, so that one rm -r cannot crowd out the rest.
func byCause(records []audit.Record) (causes [][]audit.Record) {
	for _, r := range records {
		i := slices.IndexFunc(causes, func(alike []audit.Record) bool {
			first := alike[0]
			sameOperation := cmp.Or(first.Tool, first.Op) == cmp.Or(r.Tool, r.Op)
			return sameOperation && first.Reason == r.Reason && first.Alternative == r.Alternative
		})
		if i < 0 {
			i = len(causes)
			causes = append(causes, nil)
		}
		causes[i] = append(causes[i], r)
	}
	return causes
}

// describe prints the first of several refusals with one cause in full, and only names the others.
func describe(alike []audit.Record) string {
	first := alike[0]
	rest := alike[1:]
	text := shorten(first.Line(), maxLine) + times(first) + "\n"
	if len(rest) == 0 {
		return text
	}
	var names []string
	for _, r := range rest[:min(len(rest), maxAlike)] {
		names = append(names, shorten(quote.Single(string(cmp.Or(r.Host, r.Path, r.Call))), maxName)+times(r))
	}
	text += "  likewise " + preposition(first) + " " + strings.Join(names, ", ")
	if more := len(rest) - len(names); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text + "\n"
}

func preposition(r audit.Record) string {
	switch {
	case r.Host != "":
		return "to"
	case r.Path == "":
		return "for"
	}
	return "on"
}

func times(r audit.Record) string {
	if r.Count == 0 {
		return ""
	}
	return fmt.Sprintf(" (%d times)", r.Count+1)
}

// shorten cuts out the middle, which keeps a path's last name and a line's reason.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	keep := (limit - len("…")) / 2
	return strings.ToValidUTF8(text[:keep], "") + "…" + strings.ToValidUTF8(text[len(text)-keep:], "")
}
