package history

import (
	"fmt"
	"maps"
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Move is a rename.
type Move struct {
	From, To string
	Exchange bool
	// InUse says that the sandbox has the file at To open.
	InUse bool
}

type pathPair struct{ from, to string }

// Moving readies history for a rename. It notes every entry of a folder that moves,
// but keeps content only where undo could not move that back.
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
	if mayBeIndex(m.To) {
		c.index = moved
	}
	if replaced != nil && !m.Exchange {
		c.backUp(m.To, replaced, backupMethodFor(m.InUse))
	}
	// arrivals has what each path will lead to.
	arrivals := map[string]*trackedFile{}
	c.trackMove(pathPair{m.From, m.To}, arrivals)
	if m.Exchange {
		c.trackMove(pathPair{m.To, m.From}, arrivals)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(arrivals)) {
		if _, isRecorded := r.names[path]; !isRecorded && replaced != nil {
			// If something is there, the folder is not empty and the rename will fail.
			sub := c.newSubChange()
			sub.acquireAt(path)
			c.mergeSubChange(sub)
		}
		c.beginNameChange(path, arrivals[path])
	}
	if err := r.flush(); err != nil {
		c.recordLoss(m.From, err, c.nonDestructiveResponse())
	}
	return c
}

// follow notes where a file goes, and all that is beneath it. It locks for one entry at a time,
// so that a large folder holds up nobody else.
func (c *Change) trackMove(move pathPair, arrivals map[string]*trackedFile) {
	r := c.recorder
	sub := c.newSubChange()
	r.mu.Lock()
	ref := sub.acquireAt(move.from)
	f := sub.trackNewName(ref, move)
	isDir := f != nil && f.lastStamp.isDir()
	r.mu.Unlock()
	if _, isTaken := arrivals[move.from]; !isTaken {
		arrivals[move.from] = nil
	}
	arrivals[move.to] = f
	// Undo finds a file by the names that it has been told of, and moves it only within the root's filesystem.
	if ref != nil && (!c.covers(move.to) || ref.id.Dev != r.tree.Device()) {
		sub.backUp(move.from, ref, byCopy)
	}
	r.mu.Lock()
	c.mergeSubChange(sub)
	r.mu.Unlock()
	if isDir && (c.covers(move.from) || c.covers(move.to)) {
		c.trackMovedChildren(move, arrivals)
	}
}

func (c *Change) trackMovedChildren(move pathPair, arrivals map[string]*trackedFile) {
	var names []string
	err := c.recorder.tree.ReadDir(move.from, func(e vfs.Entry) bool {
		names = append(names, e.Name)
		return true
	})
	if err != nil && !isUnreachable(err) {
		c.recordLoss(move.from, fmt.Errorf("it cannot be listed: %w", err), c.settings.WhenLost)
	}
	for _, name := range names {
		c.trackMove(pathPair{vfs.Join(move.from, name), vfs.Join(move.to, name)}, arrivals)
	}
}

// isOutOfReach is true of the errors for a path in a closed folder, or one that is too long.
// Only a folder's rename can affect such a path, and undo renames that folder back with all that is in it.
func isUnreachable(err error) bool { return err == syscall.EACCES || err == syscall.ENAMETOOLONG }

// newStep gives a Change with which to look at one entry of a folder that moves.
func (c *Change) newSubChange() *Change { return &Change{recorder: c.recorder, settings: c.settings} }

// endStep takes over a step's losses, and leaves its facts to be written with the rest. It needs mu.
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
