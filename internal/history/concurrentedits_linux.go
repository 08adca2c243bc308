package history

import (
	"errors"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// This file finds the edits that someone makes while an undo runs, or after one was killed.

var errEditedMeanwhile = errors.New("someone else has changed it while this undo ran")

// checkUnedited returns an error if a regular file has been edited since the scan. Undo calls it just before it overwrites or
// removes the file.
func (u *undo) checkUnedited(scanned *fileState, now *vfs.Attr) error {
	if u.force || scanned == nil || !scanned.isRegular() || contentStampOf(scanned.normalized()) == contentStampOf(stampOf(now)) {
		return nil
	}
	return errEditedMeanwhile
}

// contentStamp is the part of a stamp that changes when a file's content does.
type contentStamp struct {
	size  int64
	mtime timestamp
}

func contentStampOf(s stamp) contentStamp { return contentStamp{size: s.Size, mtime: s.Mtime} }

// findEditsAfterKilledUndo sets changedByOthers on the regular files that a killed undo had not finished with. That undo can have
// left a file in two states: moved to the path unchanged, or holding a prefix of its backup. Any other state is someone else's
// edit.
func (s *Snapshot) findEditsAfterKilledUndo() {
	var known map[contentStamp]bool
	for _, e := range s.sorted {
		if !e.undoPending || e.current == nil || !e.current.isRegular() || e.isAsExpected() || hostpath.Within(e.path, vfs.OwnFolder) {
			continue
		}
		if known == nil {
			known = s.knownContentStamps()
		}
		e.changedByOthers = !known[contentStampOf(e.current.normalized())] && !s.holdsPrefixOfBackup(e)
	}
}

// knownContentStamps returns the stamp of every version of every file that the journal mentions.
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
