package gate

import (
	"fmt"
	"io"
	"path"
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Start resolves the path where a search begins. One that op may not touch is
// refused with its reason, since the asker has named it.
func (v *View) Start(name string, op groups.Op) (start string, kind uint32, refusal *audit.Record, err error) {
	s, err := v.resolveInside(name, true)
	if err != nil {
		return "", 0, nil, err
	}
	isDir := s.file.IsDir()
	switch r := v.check(s.path, op, isDir); {
	case !s.exists || r.Hidden && !v.allows(s.path, groups.Stat, isDir):
		return "", 0, nil, fmt.Errorf("%s does not exist", quote.Single(path.Clean(name)))
	case !v.may(s.path, &s.file, mayRead):
		return "", 0, nil, fmt.Errorf("cannot search %s: %w", quote.Single(s.path), syscall.EACCES)
	case !v.shows(s.path, op, isDir):
		return "", 0, new(v.refusal("search", r)), nil
	}
	return s.path, s.file.Kind(), nil, nil
}

// shows reports whether a search may name a path, or go into it if it is a folder.
func (v *View) shows(path string, op groups.Op, isDir bool) bool {
	if op == groups.List || isDir {
		return v.listed(path, isDir) || v.allows(path, op, isDir)
	}
	return v.allows(path, op, false)
}

// Shown gives, in order, the entries of a folder that a search by op may name or go into.
func (v *View) Shown(dir string, op groups.Op) (shown []vfs.Entry) {
	for _, e := range v.entries(dir) {
		if v.shows(vfs.Join(dir, e.Name), op, e.Kind == syscall.S_IFDIR) {
			shown = append(shown, e)
		}
	}
	return shown
}

// OpenToGrep opens a regular file for counting matches. Its content must not reach the asker.
func (v *View) OpenToGrep(path string) (io.ReadCloser, error) {
	if r := v.reviewed(v.check(path, groups.Grep, false)); !r.Allowed() {
		return nil, syscall.EACCES
	}
	content, file, err := v.treeOf(path).OpenReader(path)
	if err == nil && (!file.IsRegular() || !v.may(path, &file, mayRead)) {
		_ = content.Close()
		return nil, syscall.EACCES
	}
	return content, err
}

// RefusalToRead is nil if the asker may read a file's content.
func (v *View) RefusalToRead(path string) *audit.Record {
	r := v.reviewed(v.check(path, groups.Read, false))
	if r.Allowed() {
		return nil
	}
	if r.final = true; r.Alternative == "" {
		r.Alternative = "without --content, grep still gives its count of matches"
	}
	return new(v.refusal("search", r))
}

func (v *View) refusal(op string, r ruling) audit.Record {
	if r.Verdict == policy.Ask {
		r.Reason += ", and a search asks nobody"
	}
	if r = v.explained(r); v.asker != nil {
		return v.asker.record(op, r)
	}
	return r.record(op)
}

// record is the ruling as the log holds it, but for who asked.
func (r *ruling) record(op string) audit.Record {
	record := audit.Record{
		Verdict: r.Verdict.String(), Op: op, Group: r.Op.Group(), Tool: r.Op.Tool(), Path: quote.Text(r.Path),
		Rule: quote.Text(r.Rule), RuleID: quote.Text(r.RuleID), Source: quote.Text(r.Source),
		Reason: quote.Text(r.Reason), Alternative: quote.Text(r.Alternative), Hidden: r.Hidden, Failed: r.Failed,
		Request: r.request, By: quote.Text(r.by),
	}
	if r.Verdict != policy.Allow {
		record.Guard = r.Guard
		record.Evidence = audit.EvidenceOf(append(slices.Clip(r.evidence), findingOf(&r.Decision)))
	} else {
		record.Evidence = audit.EvidenceOf(r.evidence)
	}
	return record
}
