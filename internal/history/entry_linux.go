package history

import (
	"slices"
)

// entry is a path that the session has had to do with.
type pathEntry struct {
	path string

	// These come from the journal.

	// was is the file to go back to, and left the one that the session left there. nil is nothing.
	before, after *fileRecord
	// later is what the session found there after its own first change: someone else's file, or a folder.
	foundLater *fileRecord
	// undoneAs is how an undo has left it since. undoneWith is the file, if the undo brought that along with its folder.
	undoStamp *stamp
	undoFile  *fileRecord
	// undoneStaged is the digest of the git index that an undo has left there.
	undoIndexDigest string
	// isMoving says that the journal ends before it tells how a change of the name came out, and hasMoved that one did.
	nameChangePending, nameChanged bool
	// isUndoing says that an undo has not finished with it.
	undoPending bool
	// isRevisited says that the journal describes it more than once.
	wasFoundAgain bool
	// isShared says that someone else changed the file between two of the session's changes.
	editedByBoth bool
	// wasRemovedByOthers says that someone else removed it between two of them.
	wasRemovedByOthers bool

	// These come from the tree.

	// isChanged says that it is not as it was, and isForeign that it is not as the session left it either.
	isChanged, changedByOthers bool
	// isGitObject says that it is part of a repository's store of objects, which undo only adds to.
	isGitObject bool
	current     *fileState // nil if nothing is there
	// holds is the earlier file that is there now, if one is.
	currentFile *fileRecord
	// unseen is why the path cannot be looked at.
	statErr  error
	parent   *pathEntry
	children []*pathEntry
	git      *gitDir

	// These are the plan's.

	// isChosen says that it was asked for, or goes with a path that was, and isTodo that it will be changed.
	isSelected, isPlanned bool
	// isTimed says that it is a folder that gets its earlier time back.
	restoresMtime bool
	hasFailed     bool
	// reason is why it is left alone.
	skipReason string
}

// object is a file that the journal speaks of.
type fileRecord struct {
	number int
	// aliases are the numbers under which it was described again, in order. Its content may be kept under one of them.
	aliases   []int
	initial   *fileState // nil for one that the session made
	lastStamp stamp
	// undoneAs is how an undo has left it since, under one of its names.
	undoStamp *stamp
	// staged is the digest of a git index.
	indexDigest string
	lostReason  string
	// successor is the version that someone else put in its place.
	replacedBy *fileRecord
	// isWriting says that the journal ends before it tells how a change of the file came out, and isWritten that there was one.
	writePending, wasWritten bool
	// isFound says that the session has found it at some path.
	wasFound bool
	// isEarlier says that it is not the session's work, so undo may go back to it.
	isRestoreTarget bool
	// isOthers says that someone else wrote this version during the session.
	// If it also followsChanges, it has some of the session's changes in it.
	writtenByOthers, includesSessionChanges bool
	// isDisplaced says that someone else's file has taken its name, so it has nowhere to go back to.
	lostPathToOthers bool

	// keptAs is the number under which the store has its content, or 0.
	backupNumber int
	// strayAs is the number under which the store has the file itself, by a link that a crash left there.
	staleLinkNumber int
	// isReused says that undo works on the file itself, and does not make it anew.
	reusesInode bool
	// surveyed is what the survey saw of the file, if it is still in the tree.
	scanned *fileState
	// names are the entries whose was it is, and holders those that lead to it now.
	originalPaths, currentPaths []*pathEntry
}

func (f *fileRecord) hasBackup() bool { return f.backupNumber != 0 }

// isOnlyInPlace reports whether the file's earlier content is nowhere but in the file itself, if there.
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

// earlierStamp is the zero stamp for no file.
func (f *fileRecord) initialStamp() stamp {
	if f == nil {
		return stamp{}
	}
	return f.initial.normalized()
}

// mayBe reports whether a file with this stamp can be o as the session left it.
func (f *fileRecord) matchesLastStamp(s stamp) bool {
	return f != nil && (f.writePending || f.lastStamp == s)
}

// sameStaging reports whether two files are git indexes with the same entries.
func sameIndexEntries(a, b *fileRecord) bool {
	return a != nil && b != nil && a.indexDigest != "" && a.indexDigest == b.indexDigest
}

// home is a name that the file has had all along, or has again.
func (f *fileRecord) originalPathInUse() *pathEntry {
	if i := slices.IndexFunc(f.currentPaths, func(e *pathEntry) bool { return e.before == f }); i >= 0 {
		return f.currentPaths[i]
	}
	return nil
}

// whyMissing says why a file's earlier content is not to be had, and is "" if it is.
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

// isPassive reports whether the session left the path alone, as it does a folder in which it only changed entries.
func (e *pathEntry) isUntouched() bool {
	return e.before != nil && !e.nameChangePending && !e.nameChanged && !e.before.wasWritten
}

// wasChangedBySession goes by the journal alone.
func (e *pathEntry) wasChangedBySession() bool {
	switch {
	case e.nameChangePending || e.foundLater != nil && !e.foundLater.isFolder():
		return true
	case e.before == nil || e.after == nil:
		return e.before != e.after
	case e.before != e.after:
		return !sameIndexEntries(e.before, e.after) && !e.isUntouched()
	}
	return e.before.writePending || e.before.lastStamp != e.before.initial.normalized()
}

// isAsLeft reports whether the path is as the session or an undo left it, or whether that cannot be told.
func (e *pathEntry) isAsExpected() bool {
	now := e.current.stampOrZero()
	switch f := e.after; {
	case e.nameChangePending || e.matchesUndoStamp():
		return true
	case f == nil || e.current == nil:
		return f == nil && e.current == nil
	default:
		return f.matchesLastStamp(now) || f.wasUndoneViaOtherLink(now)
	}
}

// isUndoneByOtherName reports whether a file with several names has this stamp because one of them was undone.
func (f *fileRecord) wasUndoneViaOtherLink(now stamp) bool {
	return f.initial != nil && f.initial.Links > 1 && (now == f.initial.normalized() || f.undoStamp != nil && now == *f.undoStamp)
}

// expectedFile is the one that the session, or an undo since, has left at the path.
func (e *pathEntry) expectedFile() *fileRecord {
	if e.matchesUndoStamp() && (e.current == nil || !e.after.matchesLastStamp(e.current.normalized()) || e.undoFile != nil) {
		return e.undoFile
	}
	return e.after
}

func (e *pathEntry) matchesUndoStamp() bool {
	return e.undoStamp != nil && *e.undoStamp == e.current.stampOrZero()
}

// isStagedAsUndone reports whether an undo has left a git index with this digest at the path.
func (e *pathEntry) matchesUndoIndex(digest string) bool {
	return e.undoStamp != nil && digest != "" && digest == e.undoIndexDigest
}

func (e *pathEntry) isDirNow() bool { return e.current != nil && e.current.isDir() }
func (e *pathEntry) wasDir() bool   { return e.before != nil && e.before.initial.isDir() }

// staysInPlace reports whether what is at the path is put right where it is.
func (e *pathEntry) staysInPlace() bool {
	if e.before == nil || e.current == nil {
		return false
	}
	return e.wasDir() && e.current.isDir() || e.currentFile == e.before && e.before.reusesInode
}
