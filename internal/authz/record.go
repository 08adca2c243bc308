package authz

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Signal is the verdict of an advisory guard that would have refused.
const Signal = "signal"

// maxFindings bounds one record's evidence, as a directory may carry any number of files.
const maxFindings = 16

// Record is the decision as the log holds it, without the process. Its group and tool are those of the check that was decided.
func (d *Decision) Record(kind Kind) audit.Record {
	record := audit.Record{
		Verdict:     d.Verdict.String(),
		Op:          kind.String(),
		Group:       d.Op.Group(),
		Tool:        d.Op.Tool(),
		Path:        quote.Text(d.Path),
		Rule:        quote.Text(d.Rule),
		RuleID:      quote.Text(d.RuleID),
		Source:      quote.Text(d.Source),
		Reason:      quote.Text(d.Reason),
		Alternative: quote.Text(d.Alternative),
		Hidden:      d.Hidden,
		Failed:      d.Failed,
		Request:     d.RequestID,
		By:          quote.Text(d.AnsweredBy),
		Evidence:    audit.EvidenceOf(d.Findings()),
	}
	if !d.Allowed() {
		record.Guard = d.Guard
	}
	if !d.Allowed() && d.IsWaived {
		record.Enforced = new(false)
	}
	return record
}

// ConnectionRecord is Record for a connection, which has a host in place of a path, a group and a tool.
func (d *Decision) ConnectionRecord(to guard.Destination) audit.Record {
	record := d.Record(Connect)
	record.Host = quote.Text(to.String())
	record.Group = ""
	record.Tool = ""
	return record
}

// Flags are the facts of an operation from which a policy can be learned.
func (op *Op) Flags() audit.Flags {
	flags := audit.Reads.If(op.Access.Read) | audit.Edits.If(op.Access.Edit) | audit.Appends.If(op.Access.Append)
	flags |= audit.Exclusive.If(op.IsExclusive) | audit.Folder.If(op.IsDir)
	if op.Kind != Rename {
		return flags
	}
	for _, m := range op.Moves {
		isDir := m.File.IsDir()
		flags |= audit.Folder.If(isDir)
		flags |= audit.Linked.If(!isDir && (!m.File.IsRegular() || m.File.Nlink > 1))
		flags |= audit.Saves.If(m.IsSave())
		flags |= audit.Replaces.If(m.Replaces != nil && !m.IsSave())
		flags |= audit.Exchanges.If(m.IsExchange)
	}
	return flags
}

// Findings are all that the guards had against the operation.
func (d *Decision) Findings() []audit.Finding {
	if d.Allowed() {
		return d.Evidence
	}
	return append(slices.Clip(d.Evidence), FindingOf(&d.Decision))
}

// AddFinding adds to the evidence, up to a limit.
func (d *Decision) AddFinding(f audit.Finding) {
	if len(d.Evidence) < maxFindings {
		d.Evidence = append(d.Evidence, f)
	}
}

// AddSignals adds what advisory guards would have refused to the evidence.
func (d *Decision) AddSignals(signals []guard.Signal) {
	for _, s := range signals {
		d.AddFinding(audit.Finding{Guard: quote.Text(s.Guard), Verdict: Signal, Severity: quote.Text(s.Severity), Details: quote.Text(s.Reason)})
	}
}

// FindingOf turns a guard's verdict into evidence.
func FindingOf(d *policy.Decision) audit.Finding {
	f := audit.Finding{Guard: quote.Text(d.Guard), Verdict: quote.Text(d.Verdict.String()), Details: quote.Text(d.Reason)}
	if d.Failed {
		f.Verdict = "error"
	}
	return f
}
