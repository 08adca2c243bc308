package history

import (
	"slices"
)

// fileRecord is what a Snapshot knows about one file that the journal mentions.
type fileRecord struct {
	number int
	// aliases are the numbers under which the journal described the file again, in order. Its backup may have one of them.
	aliases []int
	// initial is the file's metadata when the session found it, or nil if the session made it.
	initial *fileState
	// lastStamp is the file's stamp after the session's last change.
	lastStamp stamp
	// undoStamp is the stamp with which an earlier undo left the file, under any of its names.
	undoStamp *stamp
	// indexDigest is set if the file is a git index.
	indexDigest string
	// lostReason says why the file's content was not backed up.
	lostReason string
	// replacedBy is the version that someone else put in the file's place.
	replacedBy *fileRecord
	// writePending is set if the journal announces a change to the file, and ends before its result.
	writePending bool
	// wasWritten is set if the journal announces any change to the file.
	wasWritten bool
	// wasFound is set if the session found the file at some path.
	wasFound bool
	// isRestoreTarget is set if the file is not the session's work, so that undo may restore it.
	isRestoreTarget bool
	// writtenByOthers is set if someone else wrote this version during the session.
	writtenByOthers bool
	// includesSessionChanges is set if they wrote it on top of the session's changes.
	includesSessionChanges bool
	// lostPathToOthers is set if someone else's file has taken this file's name, so that undo has nowhere to restore it.
	lostPathToOthers bool

	// backupNumber is the number of the file's backup in the store, or 0 if it has none.
	backupNumber int
	// staleLinkNumber is the number of a hard link in the store that a crash left to this file while it was still in the tree.
	staleLinkNumber int
	// reusesInode is set if undo repairs the file in place, instead of recreating it.
	reusesInode bool
	// scanned is the file's metadata at the time of the scan, if it is still in the tree.
	scanned *fileState
	// originalPaths are the entries at which undo restores the file, and currentPaths those that lead to it now.
	originalPaths, currentPaths []*pathEntry
}

func (f *fileRecord) hasBackup() bool { return f.backupNumber != 0 }

// lacksBackup reports whether f is a regular file with no backup. Its earlier content then survives only in the file itself, if at
// all.
func (f *fileRecord) lacksBackup() bool { return f.initial.isRegular() && !f.hasBackup() }

func (f *fileRecord) isFolder() bool {
	return f != nil && (f.lastStamp.isDir() || f.initial != nil && f.initial.isDir())
}

func (f *fileRecord) numberOrZero() int {
	if f == nil {
		return 0
	}
	return f.number
}

// initialStamp returns the file's stamp before the session, or the zero stamp if f is nil.
func (f *fileRecord) initialStamp() stamp {
	if f == nil {
		return stamp{}
	}
	return f.initial.normalized()
}

// matchesLastStamp reports whether a file with stamp s can be f as the session left it. Any stamp can if a write has no result in
// the journal.
func (f *fileRecord) matchesLastStamp(s stamp) bool {
	return f != nil && (f.writePending || f.lastStamp == s)
}

// sameIndexEntries reports whether two files are git indexes with the same entries.
func sameIndexEntries(a, b *fileRecord) bool {
	return a != nil && b != nil && a.indexDigest != "" && a.indexDigest == b.indexDigest
}

// originalPathInUse returns one of the file's original paths that leads to it now, or nil if none does.
func (f *fileRecord) originalPathInUse() *pathEntry {
	if i := slices.IndexFunc(f.currentPaths, func(e *pathEntry) bool { return e.before == f }); i >= 0 {
		return f.currentPaths[i]
	}
	return nil
}

// missingContentReason says why the file's earlier content is not available. It returns "" if the content is available.
func (f *fileRecord) missingContentReason() string {
	switch {
	case !f.lacksBackup():
		return ""
	case f.lostReason != "":
		return f.lostReason
	case f.currentPaths == nil:
		return "someone else has removed or moved it since"
	}
	return ""
}

// wasUndoneViaOtherLink reports whether a file with several hard links has the stamp now because one of the links was undone.
func (f *fileRecord) wasUndoneViaOtherLink(now stamp) bool {
	return f.initial != nil && f.initial.Links > 1 && (now == f.initial.normalized() || f.undoStamp != nil && now == *f.undoStamp)
}
