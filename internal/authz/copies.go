package authz

import (
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Copies are the private copies that are served in place of some of a tree's paths.
type Copies interface {
	// Tree has each copy at the path that it stands for.
	Tree() *tree.Tree
	// Serves reports whether path is served from there. If Tree lacks such a path, it has been removed.
	Serves(path string) bool
	// NamesIn gives the names in a directory that are served from there, or lead to a path that is.
	NamesIn(dir string) []string
}

// TreeOf is the tree from which the mount serves path.
func (a *Authorizer) TreeOf(path string) *tree.Tree {
	if a.Copies != nil && a.Copies.Serves(path) {
		return a.Copies.Tree()
	}
	return a.Tree
}

// WithCopies gives a directory's entries with the private copies in place of the host's files.
func (a *Authorizer) WithCopies(dir string, entries []vfs.Entry) []vfs.Entry {
	if a.Copies == nil || len(a.Copies.NamesIn(dir)) == 0 {
		return entries
	}
	entries = slices.DeleteFunc(entries, func(e vfs.Entry) bool { return a.Copies.Serves(vfs.Join(dir, e.Name)) })
	// If the directory of the copies cannot be read, they are only missing from the listing.
	_ = a.Copies.Tree().ReadDir(dir, func(e vfs.Entry) bool {
		if a.Copies.Serves(vfs.Join(dir, e.Name)) {
			entries = append(entries, e)
		}
		return true
	})
	return entries
}

// WithPublic gives an authorizer for which the default list of credentials does not cover the paths that isPublic reports.
func (a *Authorizer) WithPublic(isPublic func(path string) bool) *Authorizer {
	widened := *a
	widened.IsPublic = isPublic
	return &widened
}

// decideStep decides a step in holding a change. A purpose that does not suit the operation or the tree changes nothing.
func (a *Authorizer) decideStep(op Op) Decision {
	purpose := op.Purpose
	op.Purpose = 0
	switch {
	case purpose == vfs.ForCheckout && a.IsOverCopies:
		// The host's file stays as the rules want it, so git may change the copy.
		d := a.DecideByPath(&op)
		if isPlainRefusal := d.Errno == 0 && !d.Hidden && !d.Failed; isPlainRefusal && !d.Allowed() {
			return Allow(d.Path, d.Op)
		}
		return d
	case purpose == vfs.ToReplace && (op.Kind == Unlink || op.Kind == Create) && !op.Access.Read && op.Mode&(syscall.S_ISUID|syscall.S_ISGID) == 0:
		return a.CheckFile(op.Path, groups.Edit)
	case purpose == vfs.ForCopy && a.Copies != nil && !op.Access.Read:
		return a.WithPublic(a.Copies.Serves).DecideByPath(&op)
	}
	return a.DecideByPath(&op)
}
