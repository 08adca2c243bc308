package history

import (
	"cmp"
	"strings"
)

// The journal describes a path again after a checkpoint, after an undo, and when someone else has changed it.
// In the first two cases the file is as expected, and its story goes on. In the third, undo must not go back past that version.

// revisit takes a second description of a path. found is nil for nothing.
func (r *replay) applyFoundAgain(e *pathEntry, found *fileRecord) {
	r.buildInodeIndex()
	switch {
	case found == nil:
		e.applyFoundMissing()
	case found.isFolder() && e.after.isFolder():
		r.applyFoundFolder(e, found)
	default:
		if expected, ok := r.findExpectedFile(e, found); ok {
			e.after = r.merge(found, expected)
		} else {
			r.applyOthersVersion(e, found)
		}
	}
	e.wasFoundAgain = true
	e.nameChangePending = false
	e.undoStamp = nil
}

func (e *pathEntry) applyFoundMissing() {
	isExpected := e.after == nil || e.nameChangePending || e.undoStamp != nil && *e.undoStamp == stamp{}
	switch {
	case isExpected:
	case e.hasNoChanges():
		e.resetBefore(nil)
	default:
		e.wasRemovedByOthers = true
	}
	e.after = nil
}

// revisitFolder notes the folder's state, for the case that the session made it and someone else's file needs it.
func (r *replay) applyFoundFolder(e *pathEntry, found *fileRecord) {
	if e.foundLater == nil || e.foundLater.isFolder() {
		e.foundLater = found
	}
	known := r.findKnownFile(found)
	if known == nil {
		known = e.after
	}
	e.after = r.merge(found, known)
}

// hasNoChanges reports whether none of the session's changes to the path remain.
func (e *pathEntry) hasNoChanges() bool {
	return e.isUntouched() || sameIndexEntries(e.before, e.after) || e.undoStamp != nil && *e.undoStamp == e.before.initialStamp()
}

// restart makes found the file to go back to.
func (e *pathEntry) resetBefore(found *fileRecord) {
	e.before = found
	e.foundLater = nil
	e.nameChanged = false
	e.wasRemovedByOthers = false
}

// sameFile gives the earlier file that found is a description of, if the journal has spoken of it before.
func (r *replay) findKnownFile(found *fileRecord) *fileRecord {
	if found == nil || found.wasFound {
		return found
	}
	known := r.byInode[found.initial.inodeID]
	if known == nil || known.initial.kind() != found.initial.kind() {
		return nil
	}
	// With no time of birth, an inode number alone could by now be another file's.
	if found.initial.Born == (timestamp{}) && !known.matchesLastStamp(found.lastStamp) && known.initial.normalized() != found.lastStamp {
		return nil
	}
	return known
}

// expected reports whether the session or an undo has left found at the path, and gives the object that it then is.
func (r *replay) findExpectedFile(e *pathEntry, found *fileRecord) (*fileRecord, bool) {
	known := r.findKnownFile(found)
	isAsUndone := e.undoStamp != nil && *e.undoStamp == found.lastStamp || e.matchesUndoIndex(found.indexDigest)
	switch {
	case known != nil && (known.matchesLastStamp(found.lastStamp) || known.initial.normalized() == found.lastStamp || isAsUndone):
		return known, true
	case e.after.matchesLastStamp(found.lastStamp) || sameIndexEntries(e.after, found):
		return e.after, true
	case e.before != nil && e.before.initial.normalized() == found.lastStamp:
		return e.before, true
	case r.metadata.V == 1 && strings.HasSuffix(e.path, ".git/index"):
		return found, true // version 1 has no digest, so only the last index can be judged
	}
	return found, isAsUndone || e.nameChangePending || e.undoPending
}

// merge makes found's number lead to known, and gives known.
func (r *replay) merge(found, known *fileRecord) *fileRecord {
	found.wasFound = true
	if found == known {
		return known
	}
	r.files[found.number] = known
	known.lastStamp = found.lastStamp
	known.writePending = false
	known.wasFound = true
	known.initial = cmp.Or(known.initial, found.initial)
	if known.lostReason == "" {
		known.aliases = append(known.aliases, found.number)
	}
	if known.isRestoreTarget {
		r.byInode[found.initial.inodeID] = known
	} else if found.indexDigest != "" {
		known.indexDigest = found.indexDigest
	}
	return known
}

func (r *replay) applyOthersVersion(e *pathEntry, found *fileRecord) {
	hasNoChanges := e.hasNoChanges()
	switch before := e.after; {
	case before != nil && before.isRestoreTarget && before.initial.isRegular() && found.initial.isRegular() && e.undoStamp == nil:
		// It stands in for the earlier file under whichever name that had.
		before.replacedBy = found
	case hasNoChanges:
		e.resetBefore(found)
	default:
		e.foundLater = found
	}
	r.markRestoreTarget(found)
	found.writtenByOthers = true
	found.includesSessionChanges = !hasNoChanges
	e.after = found
	if !hasNoChanges && found.initial.isRegular() {
		r.interim = append(r.interim, interimVersion{e.path, found})
	}
}

// chooseVersion sets the file that a path goes back to: the last that someone else wrote, or with toStart the first.
func (s *Snapshot) chooseVersion(e *pathEntry, toStart bool) {
	if later := e.foundLater; later != nil && later.writtenByOthers {
		e.editedByBoth = !later.isFolder()
		if !toStart {
			if e.before != nil {
				e.before.lostPathToOthers = true
			}
			e.before = later
		}
	}
	for e.before != nil && e.before.replacedBy != nil {
		next := e.before.replacedBy
		e.editedByBoth = e.editedByBoth || next.includesSessionChanges
		if toStart && next.includesSessionChanges && s.findBackupNumber(e.before) != 0 {
			return
		}
		e.before = next
	}
}
