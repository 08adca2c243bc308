package history

import (
	"slices"
)

// entry is a path that the session has had to do with.
type entry struct {
	path string

	// These come from the journal.

	// was is the file to go back to, and left the one that the session left there. nil is nothing.
	was, left *object
	// later is what the session found there after its own first change: someone else's file, or a folder.
	later *object
	// undoneAs is how an undo has left it since. undoneWith is the file, if the undo brought that along with its folder.
	undoneAs   *stamp
	undoneWith *object
	// undoneStaged is the digest of the git index that an undo has left there.
	undoneStaged string
	// isMoving says that the journal ends before it tells how a change of the name came out, and hasMoved that one did.
	isMoving, hasMoved bool
	// isUndoing says that an undo has not finished with it.
	isUndoing bool
	// isRevisited says that the journal describes it more than once.
	isRevisited bool
	// isShared says that someone else changed the file between two of the session's changes.
	isShared bool
	// wasRemovedByOthers says that someone else removed it between two of them.
	wasRemovedByOthers bool

	// These come from the tree.

	// isChanged says that it is not as it was, and isForeign that it is not as the session left it either.
	isChanged, isForeign bool
	// isGitObject says that it is part of a repository's store of objects, which undo only adds to.
	isGitObject bool
	now         *state // nil if nothing is there
	// holds is the earlier file that is there now, if one is.
	holds *object
	// unseen is why the path cannot be looked at.
	unseen   error
	parent   *entry
	children []*entry
	git      *gitDir

	// These are the plan's.

	// isChosen says that it was asked for, or goes with a path that was, and isTodo that it will be changed.
	isChosen, isTodo bool
	// isTimed says that it is a folder that gets its earlier time back.
	isTimed   bool
	hasFailed bool
	// reason is why it is left alone.
	reason string
}

// object is a file that the journal speaks of.
type object struct {
	number int
	// aliases are the numbers under which it was described again, in order. Its content may be kept under one of them.
	aliases []int
	was     *state // nil for one that the session made
	left    stamp
	// undoneAs is how an undo has left it since, under one of its names.
	undoneAs *stamp
	// staged is the digest of a git index.
	staged string
	lost   string
	// successor is the version that someone else put in its place.
	successor *object
	// isWriting says that the journal ends before it tells how a change of the file came out, and isWritten that there was one.
	isWriting, isWritten bool
	// isFound says that the session has found it at some path.
	isFound bool
	// isEarlier says that it is not the session's work, so undo may go back to it.
	isEarlier bool
	// isOthers says that someone else wrote this version during the session.
	// If it also followsChanges, it has some of the session's changes in it.
	isOthers, followsChanges bool
	// isDisplaced says that someone else's file has taken its name, so it has nowhere to go back to.
	isDisplaced bool

	// keptAs is the number under which the store has its content, or 0.
	keptAs int
	// strayAs is the number under which the store has the file itself, by a link that a crash left there.
	strayAs int
	// isReused says that undo works on the file itself, and does not make it anew.
	isReused bool
	// surveyed is what the survey saw of the file, if it is still in the tree.
	surveyed *state
	// names are the entries whose was it is, and holders those that lead to it now.
	names, holders []*entry
}

func (o *object) isKept() bool { return o.keptAs != 0 }

// isOnlyInPlace reports whether the file's earlier content is nowhere but in the file itself, if there.
func (o *object) isOnlyInPlace() bool { return o.was.isRegular() && !o.isKept() }

func (o *object) isFolder() bool {
	return o != nil && (o.left.isDir() || o.was != nil && o.was.isDir())
}

func (o *object) numberOrNone() int {
	if o == nil {
		return 0
	}
	return o.number
}

// earlierStamp is the zero stamp for no file.
func (o *object) earlierStamp() stamp {
	if o == nil {
		return stamp{}
	}
	return o.was.own()
}

// mayBe reports whether a file with this stamp can be o as the session left it.
func (o *object) mayBe(s stamp) bool { return o != nil && (o.isWriting || o.left == s) }

// sameStaging reports whether two files are git indexes with the same entries.
func sameStaging(a, b *object) bool {
	return a != nil && b != nil && a.staged != "" && a.staged == b.staged
}

// home is a name that the file has had all along, or has again.
func (o *object) home() *entry {
	if i := slices.IndexFunc(o.holders, func(e *entry) bool { return e.was == o }); i >= 0 {
		return o.holders[i]
	}
	return nil
}

// whyMissing says why a file's earlier content is not to be had, and is "" if it is.
func (o *object) whyMissing() string {
	switch {
	case !o.isOnlyInPlace():
		return ""
	case o.lost != "":
		return o.lost
	case o.holders == nil:
		return "someone else has removed or moved it since"
	}
	return ""
}

// isPassive reports whether the session left the path alone, as it does a folder in which it only changed entries.
func (e *entry) isPassive() bool {
	return e.was != nil && !e.isMoving && !e.hasMoved && !e.was.isWritten
}

// wasChangedBySession goes by the journal alone.
func (e *entry) wasChangedBySession() bool {
	switch {
	case e.isMoving || e.later != nil && !e.later.isFolder():
		return true
	case e.was == nil || e.left == nil:
		return e.was != e.left
	case e.was != e.left:
		return !sameStaging(e.was, e.left) && !e.isPassive()
	}
	return e.was.isWriting || e.was.left != e.was.was.own()
}

// isAsLeft reports whether the path is as the session or an undo left it, or whether that cannot be told.
func (e *entry) isAsLeft() bool {
	now := e.now.ownStamp()
	switch o := e.left; {
	case e.isMoving || e.isAsUndone():
		return true
	case o == nil || e.now == nil:
		return o == nil && e.now == nil
	default:
		return o.mayBe(now) || o.isUndoneByOtherName(now)
	}
}

// isUndoneByOtherName reports whether a file with several names has this stamp because one of them was undone.
func (o *object) isUndoneByOtherName(now stamp) bool {
	return o.was != nil && o.was.Links > 1 && (now == o.was.own() || o.undoneAs != nil && now == *o.undoneAs)
}

// expectedFile is the one that the session, or an undo since, has left at the path.
func (e *entry) expectedFile() *object {
	if e.isAsUndone() && (e.now == nil || !e.left.mayBe(e.now.own()) || e.undoneWith != nil) {
		return e.undoneWith
	}
	return e.left
}

func (e *entry) isAsUndone() bool { return e.undoneAs != nil && *e.undoneAs == e.now.ownStamp() }

// isStagedAsUndone reports whether an undo has left a git index with this digest at the path.
func (e *entry) isStagedAsUndone(digest string) bool {
	return e.undoneAs != nil && digest != "" && digest == e.undoneStaged
}

func (e *entry) isDirNow() bool { return e.now != nil && e.now.isDir() }
func (e *entry) wasDir() bool   { return e.was != nil && e.was.was.isDir() }

// staysInPlace reports whether what is at the path is put right where it is.
func (e *entry) staysInPlace() bool {
	if e.was == nil || e.now == nil {
		return false
	}
	return e.wasDir() && e.now.isDir() || e.holds == e.was && e.was.isReused
}
