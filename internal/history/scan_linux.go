package history

import (
	"cmp"
	"os"
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// scan examines each path in the tree, and works out what has become of each earlier file.
func (s *Snapshot) scan() {
	s.findHardLinks()
	s.sortAndLink()
	present := map[inodeID][]*pathEntry{}
	for _, e := range s.sorted {
		s.statPath(e)
		if e.current != nil {
			present[e.current.inodeID] = append(present[e.current.inodeID], e)
		}
		// Nobody else can see, and so change, a file that an undo has set aside.
		e.changedByOthers = !e.undoPending && !e.isAsExpected() && !hostpath.Within(e.path, vfs.OwnFolder)
	}
	s.findEditsAfterKilledUndo()
	s.locateOriginalFiles(present)
	for _, e := range s.sorted {
		if e.currentFile != nil && e == e.currentFile.currentPaths[0] {
			e.currentFile.scanned = e.current
			e.currentFile.reusesInode = e.currentFile.canReuseInode(e.current)
		}
		e.isChanged = e.path != vfs.OwnFolder && (!e.isUntouched() || e.undoPending) && s.differs(e)
	}
	s.findGitDirs()
}

// locateOriginalFiles links each earlier file to the paths that lead to it now. It first matches by inode. Failing that, it
// accepts an identical copy at the original path. Failing that, it accepts whatever has replaced the file, as after an editor's
// save or the undo of a later session.
func (s *Snapshot) locateOriginalFiles(present map[inodeID][]*pathEntry) {
	for _, e := range s.sorted {
		if e.before != nil {
			e.before.bindToPaths(present[e.before.initial.inodeID])
			s.locateBackup(e.before)
			e.before.unbindIfChangedByOthers()
		}
	}
	for _, e := range s.sorted {
		if e.before != nil && e.before.currentPaths == nil && e.currentFile == nil && s.matchesOriginal(e) {
			e.before.bindToPaths(present[e.current.inodeID])
		}
	}
	for _, e := range s.sorted {
		f := e.expectedFile()
		if f == nil || f.originalPaths == nil || e.current == nil || e.nameChangePending {
			continue
		}
		if f.lacksBackup() || !e.changedByOthers {
			f.bindToPaths(present[e.current.inodeID])
		}
	}
}

// bindToPaths records that holders, the names of one inode, lead to f. It does nothing if f or the holders are bound already, or
// if the file types differ.
func (f *fileRecord) bindToPaths(holders []*pathEntry) {
	if f.currentPaths != nil || len(holders) == 0 || holders[0].currentFile != nil || holders[0].current.kind() != f.initial.kind() {
		return
	}
	f.currentPaths = holders
	for _, e := range holders {
		e.currentFile = f
	}
}

// unbindIfChangedByOthers gives up a file that someone else has changed through a hard link that the session left alone. Its other
// names are then restored as a copy, because repairing the file would overwrite that person's work.
func (f *fileRecord) unbindIfChangedByOthers() {
	if f.hasBackup() && slices.ContainsFunc(f.currentPaths, func(e *pathEntry) bool { return e.isUntouched() && e.changedByOthers }) {
		for _, e := range f.currentPaths {
			e.currentFile = nil
		}
		f.currentPaths = nil
	}
}

// canReuseInode reports whether undo should repair the file in place. It must if the file has no backup or had several links.
// Otherwise it recreates the file if a write could reach a hard link made since, mix with a running writer, or leave an mtime that
// this user cannot set.
func (f *fileRecord) canReuseInode(now *fileState) bool {
	if f.initial.isDir() {
		return false
	}
	if f.lacksBackup() || f.initial.Links > 1 {
		return true
	}
	isOwn := os.Geteuid() == 0 || os.Geteuid() == int(now.UID)
	return isOwn && !f.writePending && int(now.Links) == len(f.currentPaths) && now.Target == f.initial.Target
}

// statPath sets e.current or e.statErr. It must have been called on e's parent first.
func (s *Snapshot) statPath(e *pathEntry) {
	if dir := e.parent; dir != nil && dir.current == nil && dir.statErr == nil {
		return
	}
	ref, err := s.tree.Ref(e.path)
	if err == nil {
		defer ref.Close()
		var attr vfs.Attr
		attr, err = ref.Stat()
		if err == nil {
			attr.Mode = cmp.Or(s.savedModes[e.path], attr.Mode)
			e.current = readFileState(s.tree, ref, &attr)
		}
	}
	if !isAbsent(err) {
		e.statErr = err
	}
}

// findBackupNumber returns the number of a file's backup in the store, or 0 if it has none.
func (s *Snapshot) findBackupNumber(f *fileRecord) int {
	number, _ := s.statBackup(f)
	return number
}

func (s *Snapshot) statBackup(f *fileRecord) (number int, st syscall.Stat_t) {
	if !f.initial.isRegular() {
		return 0, st
	}
	for _, number := range append([]int{f.number}, f.aliases...) {
		if syscall.Lstat(s.dir.backupPath(number), &st) == nil {
			return number, st
		}
	}
	return 0, st
}

// locateBackup sets f.backupNumber. If the store only has a hard link to a file that is still in the tree, it sets
// f.staleLinkNumber instead.
func (s *Snapshot) locateBackup(f *fileRecord) {
	number, st := s.statBackup(f)
	if number == 0 {
		return
	}
	if f.currentPaths != nil && f.currentPaths[0].current.Ino == st.Ino && cmp.Or(f.currentPaths[0].current.Dev, s.tree.Device()) == st.Dev {
		f.staleLinkNumber = number
		return
	}
	f.backupNumber = number
	f.lostReason = ""
}

// differs reports whether the path differs from its state before the session.
func (s *Snapshot) differs(e *pathEntry) bool {
	switch f := e.before; {
	case e.statErr != nil:
		return true
	case f == nil || e.current == nil:
		return f != nil || e.current != nil
	case f.initial.isDir():
		return !s.matchesOriginal(e)
	case e.currentFile != f && (e.currentFile != nil || f.currentPaths != nil && (f.initial.Links > 1 || f.lacksBackup())):
		return true // however alike it looks, it is linked to the wrong file
	}
	return !s.matchesOriginal(e)
}

// matchesOriginal reports whether the path has its earlier metadata and content. It ignores which inode the path leads to.
func (s *Snapshot) matchesOriginal(e *pathEntry) bool {
	initial := e.before.initial
	now := e.current
	switch {
	case now == nil || !sameMetadata(initial, now) || initial.normalized() != now.normalized() || initial.Target != now.Target:
		return false
	case e.before.lostReason != "":
		return initial.inodeID == now.inodeID && initial.Ctime == now.Ctime // a program cannot set the ctime
	}
	return !e.before.hasBackup() || s.sameContent(e.before, e.path)
}

// sameMetadata compares the mode, the extended attributes and the owner. It ignores the owner of a recreated file unless this user
// is root, who alone could have restored it.
func sameMetadata(initial, now *fileState) bool {
	sameOwner := initial.UID == now.UID && initial.GID == now.GID || os.Geteuid() != 0 && initial.inodeID != now.inodeID
	return sameOwner && initial.Mode == now.Mode && sameXattrs(initial.Xattrs, now.Xattrs)
}
