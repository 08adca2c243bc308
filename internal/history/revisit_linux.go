package history

import (
	"cmp"
	"strings"
)

// The journal describes a path again after a checkpoint, after an undo, and when someone else has changed it.
// In the first two cases the file is as expected, and its story goes on. In the third, undo must not go back past that version.

// revisit takes a second description of a path. found is nil for nothing.
func (r *replay) revisit(e *entry, found *object) {
	r.indexEarlier()
	switch {
	case found == nil:
		e.revisitEmpty()
	case found.isFolder() && e.left.isFolder():
		r.revisitFolder(e, found)
	default:
		if expected, ok := r.expected(e, found); ok {
			e.left = r.merge(found, expected)
		} else {
			r.takeOthersVersion(e, found)
		}
	}
	e.isRevisited = true
	e.isMoving = false
	e.undoneAs = nil
}

func (e *entry) revisitEmpty() {
	isExpected := e.left == nil || e.isMoving || e.undoneAs != nil && *e.undoneAs == stamp{}
	switch {
	case isExpected:
	case e.hasNoChanges():
		e.restart(nil)
	default:
		e.wasRemovedByOthers = true
	}
	e.left = nil
}

// revisitFolder notes the folder's state, for the case that the session made it and someone else's file needs it.
func (r *replay) revisitFolder(e *entry, found *object) {
	if e.later == nil || e.later.isFolder() {
		e.later = found
	}
	known := r.sameFile(found)
	if known == nil {
		known = e.left
	}
	e.left = r.merge(found, known)
}

// hasNoChanges reports whether none of the session's changes to the path remain.
func (e *entry) hasNoChanges() bool {
	return e.isPassive() || sameStaging(e.was, e.left) || e.undoneAs != nil && *e.undoneAs == e.was.earlierStamp()
}

// restart makes found the file to go back to.
func (e *entry) restart(found *object) {
	e.was = found
	e.later = nil
	e.hasMoved = false
	e.wasRemovedByOthers = false
}

// sameFile gives the earlier file that found is a description of, if the journal has spoken of it before.
func (r *replay) sameFile(found *object) *object {
	if found == nil || found.isFound {
		return found
	}
	known := r.earlier[found.was.inode]
	if known == nil || known.was.kind() != found.was.kind() {
		return nil
	}
	// With no time of birth, an inode number alone could by now be another file's.
	if found.was.Born == (instant{}) && !known.mayBe(found.left) && known.was.own() != found.left {
		return nil
	}
	return known
}

// expected reports whether the session or an undo has left found at the path, and gives the object that it then is.
func (r *replay) expected(e *entry, found *object) (*object, bool) {
	known := r.sameFile(found)
	isAsUndone := e.undoneAs != nil && *e.undoneAs == found.left || e.isStagedAsUndone(found.staged)
	switch {
	case known != nil && (known.mayBe(found.left) || known.was.own() == found.left || isAsUndone):
		return known, true
	case e.left.mayBe(found.left) || sameStaging(e.left, found):
		return e.left, true
	case e.was != nil && e.was.was.own() == found.left:
		return e.was, true
	case r.metadata.V == 1 && strings.HasSuffix(e.path, ".git/index"):
		return found, true // version 1 has no digest, so only the last index can be judged
	}
	return found, isAsUndone || e.isMoving || e.isUndoing
}

// merge makes found's number lead to known, and gives known.
func (r *replay) merge(found, known *object) *object {
	found.isFound = true
	if found == known {
		return known
	}
	r.objects[found.number] = known
	known.left = found.left
	known.isWriting = false
	known.isFound = true
	known.was = cmp.Or(known.was, found.was)
	if known.lost == "" {
		known.aliases = append(known.aliases, found.number)
	}
	if known.isEarlier {
		r.earlier[found.was.inode] = known
	} else if found.staged != "" {
		known.staged = found.staged
	}
	return known
}

func (r *replay) takeOthersVersion(e *entry, found *object) {
	hasNoChanges := e.hasNoChanges()
	switch before := e.left; {
	case before != nil && before.isEarlier && before.was.isRegular() && found.was.isRegular() && e.undoneAs == nil:
		// It stands in for the earlier file under whichever name that had.
		before.successor = found
	case hasNoChanges:
		e.restart(found)
	default:
		e.later = found
	}
	r.markEarlier(found)
	found.isOthers = true
	found.followsChanges = !hasNoChanges
	e.left = found
	if !hasNoChanges && found.was.isRegular() {
		r.interim = append(r.interim, interimVersion{e.path, found})
	}
}

// chooseVersion sets the file that a path goes back to: the last that someone else wrote, or with toStart the first.
func (s *Snapshot) chooseVersion(e *entry, toStart bool) {
	if later := e.later; later != nil && later.isOthers {
		e.isShared = !later.isFolder()
		if !toStart {
			if e.was != nil {
				e.was.isDisplaced = true
			}
			e.was = later
		}
	}
	for e.was != nil && e.was.successor != nil {
		next := e.was.successor
		e.isShared = e.isShared || next.followsChanges
		if toStart && next.followsChanges && s.findKept(e.was) != 0 {
			return
		}
		e.was = next
	}
}
