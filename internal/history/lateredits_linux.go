package history

import (
	"errors"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// This file finds the edits that someone makes while an undo runs, or after one was killed.

var errEditedMeanwhile = errors.New("someone else has changed it while this undo ran")

// checkUnedited compares a regular file with what the survey saw, just before undo overwrites or removes it.
func (u *undo) checkUnedited(scanned *fileState, now *vfs.Attr) error {
	if u.force || scanned == nil || !scanned.isRegular() || contentStampOf(scanned.normalized()) == contentStampOf(stampOf(now)) {
		return nil
	}
	return errEditedMeanwhile
}

// contentStamp is the part of a stamp that follows a file's content.
type contentStamp struct {
	size  int64
	mtime timestamp
}

func contentStampOf(s stamp) contentStamp { return contentStamp{s.Size, s.Mtime} }

// findEditsAfterKilledUndo looks at the regular files that an undo has not finished with. That undo can have
// left one in two ways: moved there unchanged, or filled with the start of its earlier content. Any other is someone else's.
func (s *Snapshot) findEditsAfterKilledUndo() {
	var known map[contentStamp]bool
	for _, e := range s.sorted {
		if !e.undoPending || e.current == nil || !e.current.isRegular() || e.isAsExpected() || within(e.path, vfs.OwnFolder) {
			continue
		}
		if known == nil {
			known = s.knownContentStamps()
		}
		e.changedByOthers = !known[contentStampOf(e.current.normalized())] && !s.holdsPrefixOfBackup(e)
	}
}

// knownContentStamps has every version of a file that the journal speaks of.
func (s *Snapshot) knownContentStamps() map[contentStamp]bool {
	known := map[contentStamp]bool{}
	for _, e := range s.sorted {
		if e.before != nil {
			known[contentStampOf(e.before.initialStamp())] = true
			known[contentStampOf(e.before.lastStamp)] = true
		}
		if e.after != nil {
			known[contentStampOf(e.after.lastStamp)] = true
		}
		if e.undoStamp != nil {
			known[contentStampOf(*e.undoStamp)] = true
		}
	}
	return known
}

func (s *Snapshot) holdsPrefixOfBackup(e *pathEntry) bool {
	if e.before == nil {
		return false
	}
	kept := &fileRecord{initial: e.before.initial, backupNumber: s.findBackupNumber(e.before)}
	return kept.hasBackup() && s.compareContent(kept, e.path) != contentDiffers
}
