package history

import (
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// findHardLinks adds entries for the hard links of changed files that the journal does not mention. No system call lists a file's
// names, so this walks the tree, but only if a link count shows that some are missing.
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

// searchFolder looks beneath dir for the wanted inode numbers. It skips the state directory, which may lie in the root.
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

// addHardLink adds an entry for path, if path is a hard link to f.
func (s *Snapshot) addHardLink(path string, f *fileRecord) {
	e := &pathEntry{path: path, before: f, after: f, undoPending: s.unfinished[path]}
	s.statPath(e)
	// Without a birth time, the inode number may have been reused, so the stamp must match too.
	if e.current != nil && e.current.inodeID == f.initial.inodeID && (f.initial.Born != timestamp{} || e.isAsExpected()) {
		s.entries[path] = e
	}
}
