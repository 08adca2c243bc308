package inspect

// This file says what package search may see on an asker's behalf.

import (
	"fmt"
	"io"
	"path"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// forSearch includes the tracked credential files if there are copies of them to search.
func (v *View) forSearch() *View {
	if v.Authorizer.Copies == nil {
		return v
	}
	return v.withTracked()
}

// Start resolves the path where a search begins. One that op may not touch is refused with its reason, since the asker has named it.
func (v *View) Start(name string, op groups.Op) (start string, fileType uint32, refusal *audit.Record, err error) {
	v = v.forSearch()
	s, err := v.resolveInside(name, followLast)
	if err != nil {
		return "", 0, nil, err
	}
	isDir := s.file.IsDir()
	d := v.Authorizer.Check(s.path, op, isDir)
	switch {
	case !s.exists || d.Hidden && !v.Authorizer.Allows(s.path, groups.Stat, isDir):
		return "", 0, nil, fmt.Errorf("%s does not exist", quote.Single(path.Clean(name)))
	case !v.modeAllows(s.path, &s.file, mayRead):
		return "", 0, nil, fmt.Errorf("cannot search %s: %w", quote.Single(s.path), syscall.EACCES)
	case !v.isShown(s.path, op, isDir):
		return "", 0, v.refuseSearch(d), nil
	}
	return s.path, s.file.Kind(), nil, nil
}

// isShown reports whether a search may name a path, or go into it if it is a directory.
func (v *View) isShown(path string, op groups.Op, isDir bool) bool {
	if (op == groups.List || isDir) && v.Authorizer.IsListed(path, isDir) {
		return true
	}
	return v.Authorizer.Allows(path, op, isDir)
}

// Shown gives, in order, the entries of a directory that a search by op may name or go into.
func (v *View) Shown(dir string, op groups.Op) (shown []vfs.Entry) {
	v = v.forSearch()
	for _, e := range v.entries(dir) {
		if v.isShown(vfs.Join(dir, e.Name), op, e.Kind == syscall.S_IFDIR) {
			shown = append(shown, e)
		}
	}
	return shown
}

// OpenToGrep opens a regular file for counting matches. Its content must not reach the asker.
func (v *View) OpenToGrep(path string) (io.ReadCloser, error) {
	// A tracked credential file is searched only in its copy. The host's may have secrets that git does not.
	if v.Holds != nil && v.Authorizer.Copies != nil {
		v.Holds.Prepare(path)
	}
	served := v.Authorizer.TreeOf(path)
	a := v.Authorizer.WithPublic(func(string) bool { return served != v.Authorizer.Tree })
	if d := a.WithGuards(a.CheckFile(path, groups.Grep)); !d.Allowed() {
		return nil, syscall.EACCES
	}
	content, file, err := served.OpenReader(path)
	if err != nil {
		return nil, err
	}
	if !file.IsRegular() || !v.modeAllows(path, &file, mayRead) {
		_ = content.Close() // only read
		return nil, syscall.EACCES
	}
	if !v.isOperator() {
		a.Pipeline.NoteSearch(path)
	}
	return content, nil
}

// IsReadable reports whether the asker may read a file without asking anyone.
func (v *View) IsReadable(path string) bool {
	a := v.forSearch().Authorizer
	d := a.WithGuards(a.CheckFile(path, groups.Read))
	return d.Allowed()
}

// unreadableSearch describes a search of files that may not be read. It stands under the first one's name.
func unreadableSearch(paths []string) authz.Decision {
	d := authz.Allow(paths[0], groups.Grep)
	d.Guard = guard.RulesName
	d.Reason = "it may be searched but not read"
	if len(paths) > 1 {
		d.Reason = fmt.Sprintf("it and %d more may be searched but not read", len(paths)-1)
	}
	d.NoAlternative = true
	return d
}

// RefusePattern refuses the search of files that may not be read for anything but whole words.
func (v *View) RefusePattern(paths []string) audit.Record {
	d := unreadableSearch(paths)
	d.Verdict = policy.Deny
	d.Reason += ", and a pattern could spell the content out"
	d.Alternative = "search for a whole word, with no wildcard"
	return *v.refuseSearch(d)
}

// BeginUnreadableSearch logs a search of files that may not be read. It gives a refusal once the session's budget for those is spent.
func (v *View) BeginUnreadableSearch(paths []string) *audit.Record {
	if v.isOperator() {
		return nil
	}
	return v.Asker.AuthorizeUnreadableSearch(unreadableSearch(paths))
}

// RefusalToRead is nil if the asker may read a file's content.
func (v *View) RefusalToRead(path string) *audit.Record {
	v = v.forSearch()
	d := v.Authorizer.WithGuards(v.Authorizer.CheckFile(path, groups.Read))
	if d.Allowed() {
		return nil
	}
	d.NoAlternative = true
	if d.Alternative == "" {
		d.Alternative = "without --content, grep still gives its count of matches"
	}
	return v.refuseSearch(d)
}

func (v *View) refuseSearch(d authz.Decision) *audit.Record {
	if d.Verdict == policy.Ask {
		d.Reason += ", and a search asks nobody"
	}
	d = v.Authorizer.WithAlternative(d)
	if v.isOperator() {
		return new(d.Record(authz.Search))
	}
	return new(v.Asker.RecordDenial(d))
}
