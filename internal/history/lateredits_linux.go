package history

import (
	"errors"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// This file finds the edits that someone makes while an undo runs, or after one was killed.

var errEditedMeanwhile = errors.New("someone else has changed it while this undo ran")

// checkUnedited compares a regular file with what the survey saw, just before undo overwrites or removes it.
func (u *undo) checkUnedited(surveyed *state, now *vfs.Attr) error {
	if u.force || surveyed == nil || !surveyed.isRegular() || contentStampOf(surveyed.own()) == contentStampOf(stampOf(now)) {
		return nil
	}
	return errEditedMeanwhile
}

// contentStamp is the part of a stamp that follows a file's content.
type contentStamp struct {
	size  int64
	mtime instant
}

func contentStampOf(s stamp) contentStamp { return contentStamp{s.Size, s.Mtime} }

// findEditsAfterKilledUndo looks at the regular files that an undo has not finished with. That undo can have
// left one in two ways: moved there unchanged, or filled with the start of its earlier content. Any other is someone else's.
func (s *Snapshot) findEditsAfterKilledUndo() {
	var known map[contentStamp]bool
	for _, e := range s.sorted {
		if !e.isUndoing || e.now == nil || !e.now.isRegular() || e.isAsLeft() || within(e.path, vfs.OwnFolder) {
			continue
		}
		if known == nil {
			known = s.knownContentStamps()
		}
		e.isForeign = !known[contentStampOf(e.now.own())] && !s.holdsStartOfEarlier(e)
	}
}

// knownContentStamps has every version of a file that the journal speaks of.
func (s *Snapshot) knownContentStamps() map[contentStamp]bool {
	known := map[contentStamp]bool{}
	for _, e := range s.sorted {
		if e.was != nil {
			known[contentStampOf(e.was.earlierStamp())] = true
			known[contentStampOf(e.was.left)] = true
		}
		if e.left != nil {
			known[contentStampOf(e.left.left)] = true
		}
		if e.undoneAs != nil {
			known[contentStampOf(*e.undoneAs)] = true
		}
	}
	return known
}

func (s *Snapshot) holdsStartOfEarlier(e *entry) bool {
	if e.was == nil {
		return false
	}
	kept := &object{was: e.was.was, keptAs: s.findKept(e.was)}
	return kept.isKept() && s.compareContent(kept, e.path) != unlike
}
