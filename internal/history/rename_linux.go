package history

import (
	"fmt"
	"maps"
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Move describes a rename.
type Move struct {
	From, To string
	Exchange bool
	// InUse says that the sandbox has the file at To open.
	InUse bool
}

type pathPair struct{ from, to string }

// Moving prepares history for a rename. It journals every entry beneath a folder that moves, but backs up content only where undo
// could not move the file back.
func (r *Recorder) Moving(m Move) *Change {
	var moved, replaced *fileRef
	c := r.prepare(m.From, func(c *Change) {
		c.trackParentOf(m.From)
		c.trackParentOf(m.To)
		replaced = c.acquireAt(m.To)
		moved = c.acquireAt(m.From)
	})
	if c == nil || moved != nil && replaced != nil && moved.trackedFile == replaced.trackedFile {
		return c // between two names of one file, rename does nothing
	}
	if mayBeGitIndex(m.To) {
		c.index = moved
	}
	if replaced != nil && !m.Exchange {
		c.backUp(m.To, replaced, backupMethodFor(m.InUse))
	}
	// results maps each affected path to the file that it will lead to, or to nil.
	results := map[string]*trackedFile{}
	c.trackMove(pathPair{from: m.From, to: m.To}, results)
	if m.Exchange {
		c.trackMove(pathPair{from: m.To, to: m.From}, results)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(results)) {
		if _, isRecorded := r.names[path]; !isRecorded && replaced != nil {
			// If something is there, the folder is not empty and the rename will fail.
			sub := c.newSubChange()
			sub.acquireAt(path)
			c.mergeSubChange(sub)
		}
		c.beginNameChange(path, results[path])
	}
	if err := r.flush(); err != nil {
		c.recordLoss(m.From, err, c.nonDestructiveResponse())
	}
	return c
}

// trackMove adds to results the new path of a file and of everything beneath it. It takes the Recorder's mu for one entry at a
// time, so that renaming a large folder does not block other changes.
func (c *Change) trackMove(move pathPair, results map[string]*trackedFile) {
	r := c.recorder
	sub := c.newSubChange()
	r.mu.Lock()
	ref := sub.acquireAt(move.from)
	f := sub.trackNewName(ref, move)
	isDir := f != nil && f.lastStamp.isDir()
	r.mu.Unlock()
	if _, isTaken := results[move.from]; !isTaken {
		results[move.from] = nil
	}
	results[move.to] = f
	// Undo can move a file back only if the journal has its new name, and only within the root's filesystem.
	if ref != nil && (!c.covers(move.to) || ref.id.Dev != r.tree.Device()) {
		sub.backUp(move.from, ref, byCopy)
	}
	r.mu.Lock()
	c.mergeSubChange(sub)
	r.mu.Unlock()
	if isDir && (c.covers(move.from) || c.covers(move.to)) {
		c.trackMovedChildren(move, results)
	}
}

func (c *Change) trackMovedChildren(move pathPair, results map[string]*trackedFile) {
	var names []string
	err := c.recorder.tree.ReadDir(move.from, func(e vfs.Entry) bool {
		names = append(names, e.Name)
		return true
	})
	if err != nil && !isUnreachable(err) {
		c.recordLoss(move.from, fmt.Errorf("it cannot be listed: %w", err), c.settings.WhenLost)
	}
	for _, name := range names {
		c.trackMove(pathPair{from: vfs.Join(move.from, name), to: vfs.Join(move.to, name)}, results)
	}
}

// isUnreachable reports whether err is for a path that is too long, or that lies in a folder which this user cannot search. Only
// the rename of a folder above can affect such a path, and undo renames that folder back whole.
func isUnreachable(err error) bool { return err == syscall.EACCES || err == syscall.ENAMETOOLONG }

// newSubChange returns a Change for tracking one entry of a folder that moves.
func (c *Change) newSubChange() *Change { return &Change{recorder: c.recorder, settings: c.settings} }

// mergeSubChange releases sub's files and takes over its losses. sub's journal entries stay queued, to be written with c's. The
// caller holds the Recorder's mu.
func (c *Change) mergeSubChange(sub *Change) {
	for _, ref := range sub.refs {
		ref.refCount--
		ref.activeWriters--
		ref.fd.Close()
	}
	c.failedBackups = append(c.failedBackups, sub.failedBackups...)
	if sub.loss != nil && (c.loss == nil || sub.loss.Response > c.loss.Response) {
		c.loss = sub.loss
	}
}
