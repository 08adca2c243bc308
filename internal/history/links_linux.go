package history

import (
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// findOtherNames adds the names of changed files that the session never used. Nothing lists
// a file's names, so this walks the tree, but only if some are unaccounted for.
func (p *Past) findOtherNames() {
	counts := map[*object]uint32{}
	for _, e := range p.entries {
		counts[e.was]++
	}
	wanted := map[uint64][]*object{}
	for o, n := range counts {
		if o != nil && !o.was.isDir() && o.was.Links > n {
			wanted[o.was.Ino] = append(wanted[o.was.Ino], o)
		}
	}
	var store syscall.Stat_t
	if len(wanted) > 0 && syscall.Stat(p.stateDir, &store) == nil {
		p.searchFolder(".", wanted, vfs.FileID{Dev: store.Dev, Ino: store.Ino})
	}
}

// searchFolder stays out of the state directory, which may lie in the root.
func (p *Past) searchFolder(dir string, wanted map[uint64][]*object, store vfs.FileID) {
	if attr, err := p.tree.Stat(dir); err != nil || attr.FileID == store {
		return
	}
	var folders []string
	_ = p.tree.ReadDir(dir, func(found vfs.Entry) bool { // the session could not have listed it either
		if path := vfs.Join(dir, found.Name); found.Kind == syscall.S_IFDIR {
			folders = append(folders, path)
		} else if p.entries[path] == nil {
			for _, o := range wanted[found.Ino] {
				p.addName(path, o)
			}
		}
		return true
	})
	for _, folder := range folders {
		p.searchFolder(folder, wanted, store)
	}
}

func (p *Past) addName(path string, o *object) {
	e := &entry{path: path, was: o, left: o}
	// With no time of birth, an inode number alone could by now be another file's.
	if p.look(e); e.now != nil && e.now.inode == o.was.inode && (o.was.Born != instant{} || e.asLeft()) {
		p.entries[path] = e
	}
}
