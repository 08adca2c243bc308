package history

import (
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// findOtherNames adds the names of changed files that the session never used. Nothing lists
// a file's names, so this walks the tree, but only if some are unaccounted for.
func (s *Snapshot) findHardLinks() {
	counts := map[*fileRecord]uint32{}
	for _, e := range s.entries {
		if e.before != nil && !e.wasDir() && e.before.initial.Links > 1 {
			counts[e.before]++
		}
	}
	wanted := map[uint64][]*fileRecord{}
	for f, count := range counts {
		if f.initial.Links > count {
			wanted[f.initial.Ino] = append(wanted[f.initial.Ino], f)
		}
	}
	var stateDir syscall.Stat_t
	if len(wanted) > 0 && syscall.Stat(s.stateDir, &stateDir) == nil {
		s.searchFolder(".", wanted, vfs.FileID{Dev: stateDir.Dev, Ino: stateDir.Ino})
	}
}

// searchFolder stays out of the state directory, which may lie in the root.
func (s *Snapshot) searchFolder(dir string, wanted map[uint64][]*fileRecord, stateDir vfs.FileID) {
	if attr, err := s.tree.Stat(dir); err != nil || attr.FileID == stateDir {
		return
	}
	var folders []string
	_ = s.tree.ReadDir(dir, func(found vfs.Entry) bool { // the session could not have listed it either
		path := vfs.Join(dir, found.Name)
		if found.Kind == syscall.S_IFDIR {
			folders = append(folders, path)
		} else if s.entries[path] == nil {
			for _, f := range wanted[found.Ino] {
				s.addHardLink(path, f)
			}
		}
		return true
	})
	for _, folder := range folders {
		s.searchFolder(folder, wanted, stateDir)
	}
}

func (s *Snapshot) addHardLink(path string, f *fileRecord) {
	e := &pathEntry{path: path, before: f, after: f, undoPending: s.unfinished[path]}
	s.statPath(e)
	// With no time of birth, an inode number alone could by now be another file's.
	if e.current != nil && e.current.inodeID == f.initial.inodeID && (f.initial.Born != timestamp{} || e.isAsExpected()) {
		s.entries[path] = e
	}
}
