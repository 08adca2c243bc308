package history

// pathEntry is what a Snapshot knows about one path that the journal mentions.
type pathEntry struct {
	path string

	// The replay of the journal sets these fields.

	// before is the file that undo restores at the path, and after is the file that the session left there. nil means no file.
	before, after *fileRecord
	// foundLater is what the session found at the path after its own first change: someone else's file, or a folder.
	foundLater *fileRecord
	// undoStamp is the stamp with which an earlier undo left the path, if one did.
	undoStamp *stamp
	// undoFile is the file that an earlier undo brought to the path by moving a folder above it.
	undoFile *fileRecord
	// undoIndexDigest is the digest of the git index that an earlier undo left at the path.
	undoIndexDigest string
	// nameChangePending is set if the journal announces a create, rename or removal of the path, and ends before its result.
	nameChangePending bool
	// nameChanged is set if the session made the path lead to another file, or to none.
	nameChanged bool
	// undoPending is set if an undo started on the path and has not finished.
	undoPending bool
	// wasFoundAgain is set if the journal describes the path more than once.
	wasFoundAgain bool
	// editedByBoth is set if someone else changed the file between two of the session's changes.
	editedByBoth bool
	// wasRemovedByOthers is set if someone else removed the file between two of the session's changes.
	wasRemovedByOthers bool

	// The scan of the tree sets these fields.

	// isChanged is set if the path differs from its state before the session.
	isChanged bool
	// changedByOthers is set if the path differs from how the session, or an undo, left it.
	changedByOthers bool
	// isGitObject is set for a path in a repository's object store, which undo only adds to.
	isGitObject bool
	// current is the metadata of what is at the path now, or nil if nothing is.
	current *fileState
	// currentFile is set if the path now leads to a file that undo would restore, here or at another path.
	currentFile *fileRecord
	// statErr is the reason why the path cannot be examined.
	statErr  error
	parent   *pathEntry
	children []*pathEntry
	git      *gitDir

	// The plan sets these fields.

	// isSelected is set if the user asked for the path, or for one that must be undone together with it.
	isSelected bool
	// isPlanned is set if undo will change the path.
	isPlanned bool
	// restoresMtime is set for a folder that gets its earlier mtime back.
	restoresMtime bool
	hasFailed     bool
	// skipReason says why undo leaves the path alone.
	skipReason string
}

// isUntouched reports whether the session left the path itself alone, as with a folder in which it only changed entries.
func (e *pathEntry) isUntouched() bool {
	return e.before != nil && !e.nameChangePending && !e.nameChanged && !e.before.wasWritten
}

// wasChangedBySession reports whether the journal shows a net change to the path. It does not look at the tree.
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

// isAsExpected reports whether the path is as the session or an undo left it. It returns true if the journal cannot tell.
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

// expectedFile returns the file that the session, or a later undo, left at the path.
func (e *pathEntry) expectedFile() *fileRecord {
	if e.matchesUndoStamp() && (e.current == nil || !e.after.matchesLastStamp(e.current.normalized()) || e.undoFile != nil) {
		return e.undoFile
	}
	return e.after
}

func (e *pathEntry) matchesUndoStamp() bool {
	return e.undoStamp != nil && *e.undoStamp == e.current.stampOrZero()
}

// matchesUndoIndex reports whether an undo left a git index with this digest at the path.
func (e *pathEntry) matchesUndoIndex(digest string) bool {
	return e.undoStamp != nil && digest != "" && digest == e.undoIndexDigest
}

func (e *pathEntry) isDirNow() bool { return e.current != nil && e.current.isDir() }
func (e *pathEntry) wasDir() bool   { return e.before != nil && e.before.initial.isDir() }

// staysInPlace reports whether undo repairs what is at the path, instead of removing and replacing it.
func (e *pathEntry) staysInPlace() bool {
	if e.before == nil || e.current == nil {
		return false
	}
	return e.wasDir() && e.current.isDir() || e.currentFile == e.before && e.before.reusesInode
}
