// Package doctor finds out what this machine offers a sandbox. It tries each thing where it can,
// since a version or a setting says nothing of a container's filters, and leaves nothing behind.
package doctor

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// Status is how a check came out.
type Status string

const (
	// OK needs no action.
	OK Status = "ok"
	// Limited means that run works, but something is slower, weaker or unavailable.
	Limited Status = "limited"
	// Missing means that run does not work.
	Missing Status = "missing"
)

// Finding is the result of one check. Its JSON is a contract.
type Finding struct {
	Check  string     `json:"check"`
	Status Status     `json:"status"`
	Detail quote.Text `json:"detail"`
	Fix    quote.Text `json:"fix,omitempty"`
}

// Ready reports whether run can work.
func Ready(findings []Finding) bool {
	return !slices.ContainsFunc(findings, func(f Finding) bool { return f.Status == Missing })
}

func ok(detail string) Finding { return Finding{Status: OK, Detail: quote.Text(detail)} }

func lacking(status Status, detail, fix string) Finding {
	return Finding{Status: status, Detail: quote.Text(detail), Fix: quote.Text(fix)}
}

// named returns f labelled with the name of its check.
func (f Finding) named(check string) Finding {
	f.Check = check
	return f
}
