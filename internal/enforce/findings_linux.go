package enforce

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// recordOnce logs the findings on a read or a write that goes ahead. Each guard is logged once for an open file.
func (f *File) recordOnce(c vfs.Caller, kind authz.Kind, d authz.Decision) error {
	if d.Allowed() && d.Evidence == nil {
		return nil
	}
	f.notedMu.Lock()
	defer f.notedMu.Unlock()
	d.Evidence = slices.DeleteFunc(d.Evidence, f.markNoted)
	hasNewVerdict := !d.Allowed() && !f.markNoted(authz.FindingOf(&d.Decision))
	if !hasNewVerdict && len(d.Evidence) == 0 {
		return nil
	}
	if !hasNewVerdict {
		d.Decision = policy.Decision{Verdict: policy.Allow}
	}
	return f.enforcer.record(c, &authz.Op{Kind: kind}, &d)
}

// markNoted reports whether the finding's guard was marked already. It needs notedMu.
func (f *File) markNoted(finding audit.Finding) bool {
	if slices.Contains(f.noted, finding.Guard) {
		return true
	}
	f.noted = append(f.noted, finding.Guard)
	return false
}
