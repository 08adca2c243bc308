package history

import (
	"cmp"
	"strings"
)

// The journal describes a path again after a checkpoint, after an undo, and when someone else has changed it. In the first two
// cases the file is the expected one, and the two descriptions are merged. In the third, the file is a new version, and undo must
// not go back past it unless forced.

// applyFoundAgain applies a later description of a path. found is nil if nothing was there.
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
		// The session or an undo removed it.
	case e.hasNoChanges():
		e.resetBefore(nil)
	default:
		e.wasRemovedByOthers = true
	}
	e.after = nil
}

// applyFoundFolder remembers a folder's metadata. If the session made the folder and someone else's file is in it, undo must keep
// the folder.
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

// resetBefore makes found the file that undo restores, and forgets the path's earlier changes.
func (e *pathEntry) resetBefore(found *fileRecord) {
	e.before = found
	e.foundLater = nil
	e.nameChanged = false
	e.wasRemovedByOthers = false
}

// findKnownFile returns the record that the journal already has for the same file as found, or nil.
func (r *replay) findKnownFile(found *fileRecord) *fileRecord {
	if found == nil || found.wasFound {
		return found
	}
	known := r.byInode[found.initial.inodeID]
	if known == nil || known.initial.kind() != found.initial.kind() {
		return nil
	}
	// Without a birth time, the inode number may have been reused, so a stamp must match too.
	if found.initial.Born == (timestamp{}) && !known.matchesLastStamp(found.lastStamp) && known.initial.normalized() != found.lastStamp {
		return nil
	}
	return known
}

// findExpectedFile reports whether the session or an undo left found at the path. If so, it also returns the record to merge found
// into.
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

// merge records that found and known are the same file, and returns known.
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

// applyOthersVersion records that someone else put found at the path, or edited the file there.
func (r *replay) applyOthersVersion(e *pathEntry, found *fileRecord) {
	hasNoChanges := e.hasNoChanges()
	switch before := e.after; {
	case before != nil && before.isRestoreTarget && before.initial.isRegular() && found.initial.isRegular() && e.undoStamp == nil:
		// The new version replaces the earlier file, at whichever path undo restores that.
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
		r.interim = append(r.interim, interimVersion{path: e.path, fileRecord: found})
	}
}

// chooseVersion sets e.before to the version that undo restores. That is the last one that someone else wrote, or, if the view
// overrides others, the one from before the session's changes.
func (s *Snapshot) chooseVersion(e *pathEntry) {
	toStart := s.view.OverrideOthers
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
