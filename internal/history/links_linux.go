package history

import (
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// findOtherNames adds the names of changed files that the session never used. Nothing lists
// a file's names, so this walks the tree, but only if some are unaccounted for.
func (s *Snapshot) findOtherNames() {
	counts := map[*object]uint32{}
	for _, e := range s.entries {
		if e.was != nil && !e.wasDir() && e.was.was.Links > 1 {
			counts[e.was]++
		}
	}
	wanted := map[uint64][]*object{}
	for o, count := range counts {
		if o.was.Links > count {
			wanted[o.was.Ino] = append(wanted[o.was.Ino], o)
		}
	}
	var stateDir syscall.Stat_t
	if len(wanted) > 0 && syscall.Stat(s.stateDir, &stateDir) == nil {
		s.searchFolder(".", wanted, vfs.FileID{Dev: stateDir.Dev, Ino: stateDir.Ino})
	}
}

// searchFolder stays out of the state directory, which may lie in the root.
func (s *Snapshot) searchFolder(dir string, wanted map[uint64][]*object, stateDir vfs.FileID) {
	if attr, err := s.tree.Stat(dir); err != nil || attr.FileID == stateDir {
		return
	}
	var folders []string
	_ = s.tree.ReadDir(dir, func(found vfs.Entry) bool { // the session could not have listed it either
		path := vfs.Join(dir, found.Name)
		if found.Kind == syscall.S_IFDIR {
			folders = append(folders, path)
		} else if s.entries[path] == nil {
			for _, o := range wanted[found.Ino] {
				s.addName(path, o)
			}
		}
		return true
	})
	for _, folder := range folders {
		s.searchFolder(folder, wanted, stateDir)
	}
}

func (s *Snapshot) addName(path string, o *object) {
	e := &entry{path: path, was: o, left: o, isUndoing: s.unfinished[path]}
	s.look(e)
	// With no time of birth, an inode number alone could by now be another file's.
	if e.now != nil && e.now.inode == o.was.inode && (o.was.Born != instant{} || e.isAsLeft()) {
		s.entries[path] = e
	}
}
