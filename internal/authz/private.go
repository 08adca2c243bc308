package authz

import (
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/staging/tempname"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// ChangesPrivateCopy is the reason that the log and inspect give with an allowed change to a private file.
const ChangesPrivateCopy = "the change goes to the sandbox's private copy, and the host's file stays as it is"

// Private describes the files of which the sandbox has its own copies. A nil *Private holds none.
type Private struct {
	// Tree has the copies, each at the path that it has in the root.
	Tree *tree.Tree
	// Files are their paths.
	Files []string
}

// IsTemporary reports whether path is one by which a private file is saved: the file's own, then ".tmp" and anything else.
func (p *Private) IsTemporary(path string) bool {
	return p != nil && slices.ContainsFunc(p.Files, func(file string) bool {
		return tempname.HasTmpSuffix(path, file)
	})
}

// Holds reports whether path is served from the private tree.
func (p *Private) Holds(path string) bool {
	return p != nil && (slices.Contains(p.Files, path) || p.IsTemporary(path))
}

// Beneath gives the private files that lie beneath a folder other than the root.
func (p *Private) Beneath(dir string) (files []string) {
	if p == nil {
		return nil
	}
	for _, file := range p.Files {
		rest, found := strings.CutPrefix(file, dir)
		if found && strings.HasPrefix(rest, "/") {
			files = append(files, file)
		}
	}
	return files
}

// HasFilesIn reports whether dir is the folder of a private file.
func (p *Private) HasFilesIn(dir string) bool {
	return p != nil && slices.ContainsFunc(p.Files, func(file string) bool {
		parent, _ := vfs.Split(file)
		return parent == dir
	})
}

// ReplaceEntries gives a folder's entries with the private copies in place of the host's files.
func (p *Private) ReplaceEntries(dir string, entries []vfs.Entry) []vfs.Entry {
	if !p.HasFilesIn(dir) {
		return entries
	}
	entries = slices.DeleteFunc(entries, func(e vfs.Entry) bool { return p.Holds(vfs.Join(dir, e.Name)) })
	// If the private folder cannot be read, its files are only missing from the listing.
	_ = p.Tree.ReadDir(dir, func(e vfs.Entry) bool {
		if p.Holds(vfs.Join(dir, e.Name)) {
			entries = append(entries, e)
		}
		return true
	})
	return entries
}

// TreeOf is the tree from which the mount serves path.
func (a *Authorizer) TreeOf(path string) *tree.Tree {
	if a.Private.Holds(path) {
		return a.Private.Tree
	}
	return a.Tree
}
