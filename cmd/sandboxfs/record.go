package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

func (o *output) record(r *audit.Record) { o.line("%s", o.recordText(r)) }

func (o *output) recordText(r *audit.Record) string {
	what := quote.Name(string(cmp.Or(r.Path, r.Host, r.Call)))
	if r.Folded {
		what += "/**"
	}
	if r.To != "" {
		what += " -> " + quote.Name(string(r.To))
	}
	if r.Command != "" {
		what += o.paint(faint, fmt.Sprintf("  (%s, pid %d)", quote.Name(string(r.Command)), r.PID))
	}
	if r.Request != "" {
		what += "  " + requestText(r)
	} else if r.Event != "" {
		what += "  [" + quote.Line(r.Event) + "]"
	}
	if r.Reason != "" && (r.By == "" || r.Refused()) {
		what += "  " + quote.Line(string(r.Reason))
	}
	for _, f := range r.Evidence.Findings() {
		if f.Verdict == authz.Signal {
			what += "  " + o.paint(yellow, signalText(f))
		}
	}
	if r.Held {
		what += "  " + o.paint(yellow, "[held]")
	}
	if r.Count > 0 {
		what += fmt.Sprintf("  [%d more]", r.Count)
	}
	if r.Enforced != nil && !*r.Enforced {
		what += "  [not enforced]"
	}
	verdict := verdictCell(r.Verdict)
	return fmt.Sprintf("%s  %s  %-8s %s", r.Time.Local().Format(time.TimeOnly), o.paint(verdict.style, fmt.Sprintf("%-5s", verdict.text)), quote.Name(r.Op), what)
}

func requestText(r *audit.Record) string {
	text := "request " + r.Request
	if r.Event != "" {
		text += " " + r.Event
	} else if r.By != "" {
		text += " answered"
	}
	if r.By != "" {
		text += " by " + string(r.By)
	}
	return quote.Line("[" + text + "]")
}

func signalText(f audit.Finding) string {
	kind := f.Verdict
	if f.Severity != "" {
		kind += ", " + f.Severity
	}
	return quote.Line(fmt.Sprintf("[%s: %s: %s]", kind, f.Guard, f.Details))
}
