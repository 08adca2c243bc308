package learn

import (
	"errors"
	"io/fs"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// minFilesForWildcard is how many files must have been used in the same way before a wildcard replaces them. With fewer,
// the run may have used them all by chance.
const minFilesForWildcard = 4

// findUniformRights finds the rights that the run used on everything in each folder at or beneath n. It lists each
// folder as it is now, because an entry that is not in the log was not used. It returns the rights that hold for n and
// everything beneath it.
func (r *Run) findUniformRights(n *node) groups.Set {
	if !n.folder {
		n.files = 1
		return n.needs | list
	}
	if n.whole != "" {
		return n.total()
	}
	all := read | list | edit | remove
	flat := read
	ownFiles := 0
	for _, child := range n.children {
		if child.fresh {
			markHashStore(child)
			continue
		}
		rights := r.findUniformRights(child)
		all &= rights
		n.files += child.files
		if !child.folder {
			flat &= rights
			ownFiles++
		}
	}
	untouched, err := r.untouched(n)
	switch {
	case n.gone && isMissing(err):
		n.whole = removedFolder
		return n.total()
	case err != nil || untouched.folders:
		all = 0
	}
	// If the run tried to remove a folder that still exists, its entries must be listable. Otherwise a replay's rmdir would
	// be refused by the policy.
	n.listed = n.listed || n.gone && err == nil
	if err != nil || untouched.files {
		all &= list
		flat = 0
	}
	all &^= remove &^ n.needs // keep delete only if the folder itself was deleted too
	if !n.listed {
		all &^= list
	}
	if n.files >= minFilesForWildcard {
		n.uniform |= all &^ list
	}
	if all&list != 0 && (n.uniform != 0 || hasFolder(n)) {
		n.uniform |= list
	}
	if ownFiles >= minFilesForWildcard {
		n.flat = flat
	}
	return all
}

// isMissing reports whether err means that a folder no longer exists.
func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESTALE) || errors.Is(err, syscall.ENOTDIR)
}

func hasFolder(n *node) bool {
	for _, child := range n.children {
		if child.folder {
			return true
		}
	}
	return false
}

type kinds struct{ files, folders bool }

// untouched reports whether a folder holds files, and folders, that the run did not use. Symlinks are never opened, and
// credentials stay refused whatever a rule says, so neither counts.
func (r *Run) untouched(n *node) (found kinds, err error) {
	err = r.ground.Entries(n.path, func(e vfs.Entry) bool {
		isDir := e.Kind == syscall.S_IFDIR
		if n.children[e.Name] != nil || e.Kind == syscall.S_IFLNK {
			return true
		}
		if d := r.presetOnRead(vfs.Join(n.path, e.Name)); d.Allowed() {
			found.files = found.files || !isDir
			found.folders = found.folders || isDir
		}
		return !found.folders || !found.files
	})
	return found, err
}

// markHashStore checks whether n is an entry of a content-addressed store, such as objects/3f/a9c1…, or a folder of such entries.
// If so it covers the whole store, because the next run's names will fall in other subfolders.
func markHashStore(n *node) {
	if !isHashed(n.name) {
		for _, child := range n.children {
			if isHashed(child.name) {
				markHashStore(child)
				return
			}
		}
		return
	}
	shard := n.parent
	if len(shard.name) == 2 && isHex(shard.name) && shard.depth > 1 {
		shard.parent.whole = store
		shard.parent.needs |= createDir
	}
}
