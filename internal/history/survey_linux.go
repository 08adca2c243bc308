package history

import (
	"cmp"
	"os"
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// survey looks at each path, and works out what has become of each earlier file.
func (s *Snapshot) scan() {
	s.findHardLinks()
	s.sortAndLink()
	present := map[inodeID][]*pathEntry{}
	for _, e := range s.sorted {
		s.statPath(e)
		if e.current != nil {
			present[e.current.inodeID] = append(present[e.current.inodeID], e)
		}
		// What an undo has set aside is out of everyone else's sight.
		e.changedByOthers = !e.undoPending && !e.isAsExpected() && !within(e.path, vfs.OwnFolder)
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

// findEarlierFiles ties each earlier file to the paths that hold it now. A file is known by its inode. Failing that,
// it may have been put back as a copy. Failing that, it is whatever has taken its place, as when an editor saved it
// or a later session was undone.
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

// claim takes the file that these paths lead to for o, unless either is spoken for.
func (f *fileRecord) bindToPaths(holders []*pathEntry) {
	if f.currentPaths != nil || len(holders) == 0 || holders[0].currentFile != nil || holders[0].current.kind() != f.initial.kind() {
		return
	}
	f.currentPaths = holders
	for _, e := range holders {
		e.currentFile = f
	}
}

// leaveToOthers gives up a file that someone else has changed under a name that the session
// left alone. Its other names come back as a copy, since repairing it would overwrite their work.
func (f *fileRecord) unbindIfChangedByOthers() {
	if f.hasBackup() && slices.ContainsFunc(f.currentPaths, func(e *pathEntry) bool { return e.isUntouched() && e.changedByOthers }) {
		for _, e := range f.currentPaths {
			e.currentFile = nil
		}
		f.currentPaths = nil
	}
}

// isReusable spares a file that undo has the choice to replace, if writing to it could reach
// through a link that someone has made since, mix with a running writer, or not set its time.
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

// look must have seen the entry's folder first.
func (s *Snapshot) statPath(e *pathEntry) {
	if dir := e.parent; dir != nil && dir.current == nil && dir.statErr == nil {
		return
	}
	ref, err := s.tree.Ref(e.path)
	if err == nil {
		defer ref.Close()
		var attr vfs.Attr
		if attr, err = ref.Stat(); err == nil {
			attr.Mode = cmp.Or(s.savedModes[e.path], attr.Mode)
			e.current = readFileState(s.tree, ref, &attr)
		}
	}
	if !isAbsent(err) {
		e.statErr = err
	}
}

// findKept gives the number under which the store has a file's content, or 0.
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

// isAsItWas compares all but the links.
func (s *Snapshot) matchesOriginal(e *pathEntry) bool {
	initial, now := e.before.initial, e.current
	switch {
	case now == nil || !sameMetadata(initial, now) || initial.normalized() != now.normalized() || initial.Target != now.Target:
		return false
	case e.before.lostReason != "":
		return initial.inodeID == now.inodeID && initial.Ctime == now.Ctime // the one time that a program cannot set
	}
	return !e.before.hasBackup() || s.sameContent(e.before, e.path)
}

// sameMetadata compares the owner only as far as this user could have restored it.
func sameMetadata(initial, now *fileState) bool {
	sameOwner := initial.UID == now.UID && initial.GID == now.GID || os.Geteuid() != 0 && initial.inodeID != now.inodeID
	return sameOwner && initial.Mode == now.Mode && sameXattrs(initial.Xattrs, now.Xattrs)
}
