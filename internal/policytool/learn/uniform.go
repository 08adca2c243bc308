package learn

import (
	"errors"
	"io/fs"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// enough is how many files must have been treated alike before a wildcard stands for them.
// With fewer, that the run used them all is as likely chance.
const enough = 4

// survey finds what the run did to everything in each folder, and so needs the
// root's present entries: those that are not in the log were left alone.
// It gives the rights that hold for n and for all that is beneath it.
func (r *Run) survey(n *node) groups.Set {
	if !n.folder {
		n.files = 1
		return n.needs | list
	}
	if n.whole != "" {
		return n.total()
	}
	all, flat, ownFiles := read|list|edit|remove, read, 0
	for _, child := range n.children {
		if child.fresh {
			foldStore(child)
			continue
		}
		rights := r.survey(child)
		all, n.files = all&rights, n.files+child.files
		if !child.folder {
			flat, ownFiles = flat&rights, ownFiles+1
		}
	}
	untouched, err := r.untouched(n)
	switch {
	case n.gone && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESTALE) || errors.Is(err, syscall.ENOTDIR)):
		n.whole = removedFolder
		return n.total()
	case err != nil || untouched.folders:
		all = 0
	}
	// An rmdir that failed must find the entries in sight, or it is a refusal.
	n.listed = n.listed || n.gone && err == nil
	if err != nil || untouched.files {
		all, flat = all&list, 0
	}
	all &^= remove &^ n.needs
	if !n.listed {
		all &^= list
	}
	if n.files >= enough {
		n.uniform |= all &^ list
	}
	if all&list != 0 && (n.uniform != 0 || hasFolder(n)) {
		n.uniform |= list
	}
	if ownFiles >= enough {
		n.flat = flat
	}
	return all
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

// untouched says what a folder holds that the run did not use. Symlinks are never
// opened, and credentials stay refused whatever a rule says, so neither counts.
func (r *Run) untouched(n *node) (found kinds, err error) {
	err = r.ground.Entries(n.path, func(e vfs.Entry) bool {
		isDir := e.Kind == syscall.S_IFDIR
		if n.children[e.Name] != nil || e.Kind == syscall.S_IFLNK {
			return true
		}
		if d := r.preset(vfs.Join(n.path, e.Name), false); d.Allowed() {
			found.files, found.folders = found.files || !isDir, found.folders || isDir
		}
		return !found.folders || !found.files
	})
	return found, err
}

// foldStore finds a store such as objects/3f/a9c1…, where the next run's names will fall in other subfolders.
func foldStore(n *node) {
	if !isHashed(n.name) {
		for _, child := range n.children {
			if isHashed(child.name) {
				foldStore(child)
				return
			}
		}
	} else if fan := n.parent; len(fan.name) == 2 && isHex(fan.name) && fan.depth > 1 {
		fan.parent.whole = store
		fan.parent.needs |= createDir
	}
}
