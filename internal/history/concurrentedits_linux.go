package history

import (
	"errors"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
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

// undoingByMove returns the journal entry that announces a move or a link of a file to path. holders are the file's present paths.
//
// The entry has the stamp of a regular file, so that the next scan recognizes the file at its new path. The journal may have that
// stamp nowhere else, because a killed server does not record the result of its last writes. The stamp is left out if someone else
// has changed the file, so that the change still counts as theirs.
func undoingByMove(path string, file *fileState, holders ...*pathEntry) journalEntry {
	entry := journalEntry{Kind: kindUndoing, Path: quote.Text(path)}
	changedByOthers := slices.ContainsFunc(holders, func(holder *pathEntry) bool { return holder.changedByOthers })
	if file != nil && file.isRegular() && !changedByOthers {
		entry.Stamp = &file.stamp
	}
	return entry
}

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
	for _, moved := range s.movedStamps {
		known[moved] = true
	}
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
