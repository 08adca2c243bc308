package history

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Change is an operation that history has prepared for. The caller checks Loss, and then calls Done whether or not the operation
// goes ahead. All methods but AcceptLoss do nothing on a nil Change.
type Change struct {
	recorder *Recorder
	settings *Settings
	names    []pendingName
	refs     []*fileRef
	// discarded is a file that the session made and that this change deletes.
	discarded *trackedFile
	// index is a file that may be a git index once the change is made.
	index *fileRef
	loss  *Loss
	// failedBackups are the files whose content is lost if the change goes ahead.
	failedBackups []failedBackup
}

// The values of the argument to Done and Made.
const (
	changeMade   = true
	changeFailed = false
)

// Loss says why a change could not be undone, and whether it may go ahead all the same.
type Loss struct {
	Path, Reason string
	Response     Response
}

// pendingName is a path that the change makes lead to another file, or to none.
type pendingName struct {
	path string
	to   *trackedFile
}

type failedBackup struct {
	*trackedFile
	reason string
}

// fileRef is a change's reference to a tracked file, with a descriptor for it.
type fileRef struct {
	*trackedFile
	fd tree.File
	// ownsFD is set if Done must close fd.
	ownsFD bool
	// isLinked is set if the backup is a hard link to this inode, and not a copy.
	isLinked bool
}

// prepare starts a change of path. It calls gather with mu held, to queue the journal entries that must precede the change, and
// then writes them.
func (r *Recorder) prepare(path string, gather func(*Change)) *Change {
	if r == nil {
		return nil
	}
	c := &Change{recorder: r, settings: r.settings.Load()}
	r.mu.Lock()
	defer r.mu.Unlock()
	before := len(r.pending)
	r.begin()
	gather(c)
	if len(r.pending) > before {
		_ = r.flush()
	}
	if r.journalErr != nil && c.covers(path) {
		c.recordLoss(path, r.journalErr, c.nonDestructiveResponse())
	}
	return c
}

// nonDestructiveResponse returns the response to a change that cannot be undone, but destroys none of the user's content.
func (c *Change) nonDestructiveResponse() Response {
	if c.settings.WhenLost == Refuse {
		return Refuse
	}
	return Allow
}

// recordLoss notes that the change cannot be undone. Of several losses, the one with the strictest response is reported.
func (c *Change) recordLoss(path string, err error, response Response) {
	if c.loss == nil || response > c.loss.Response {
		c.loss = &Loss{Path: path, Reason: err.Error(), Response: response}
	}
}

// Loss returns nil if the change can be undone, or if the loss of the same content was accepted earlier.
func (c *Change) Loss() *Loss {
	if c == nil {
		return nil
	}
	return c.loss
}

// AcceptLoss records that the change goes ahead in spite of its Loss.
func (c *Change) AcceptLoss() {
	r := c.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, f := range c.failedBackups {
		r.queue(journalEntry{Kind: kindBackupLost, File: f.number, Reason: quote.Text(f.reason)})
		f.pendingBackup = nil
	}
	_ = r.flush() // the loss is being reported
}

// Linked reports whether the file that loses its name was backed up by a hard link. If so, that inode must never be written again.
func (c *Change) Linked() bool {
	return c != nil && slices.ContainsFunc(c.refs, func(ref *fileRef) bool { return ref.isLinked })
}

// covers reports whether history is recorded for a path. The exclude patterns apply to the root, and not to a linked worktree's
// git directory.
func (c *Change) covers(path string) bool {
	return path != "" && (c.recorder.parent != nil || !c.settings.excludes(path))
}

// The methods from here to trackParentOf must be called with the Recorder's mu held.

// acquire tracks the open file at path, and adds a reference to it. It returns nil for a file that history does not track.
func (c *Change) acquire(path string, fd tree.File) *fileRef {
	coveredPath := path
	if !c.covers(path) {
		coveredPath = ""
	}
	f, err := c.recorder.track(coveredPath, fd)
	if err != nil {
		c.recordLoss(path, err, c.settings.WhenLost)
	}
	if f == nil {
		return nil
	}
	return c.addRef(f, fd)
}

func (c *Change) addRef(f *trackedFile, fd tree.File) *fileRef {
	f.refCount++
	f.activeWriters++
	ref := &fileRef{trackedFile: f, fd: fd}
	c.refs = append(c.refs, ref)
	return ref
}

// acquireAt is acquire for whatever is at path, which may be nothing.
func (c *Change) acquireAt(path string) *fileRef {
	fd, err := c.recorder.tree.Ref(path)
	switch {
	case isAbsent(err) && c.recorder.names[path].file != nil:
		c.recorder.trackMissing(path)
		return nil
	case isAbsent(err) || isUnreachable(err):
		return nil
	case err != nil:
		c.recordLoss(path, err, c.settings.WhenLost)
		return nil
	}
	ref := c.acquire(path, fd)
	if ref == nil {
		fd.Close()
		return nil
	}
	ref.ownsFD = true
	return ref
}

// beginNameChange journals that path is about to lead to another file, or to none. If a file is at path now, it must be tracked
// already.
func (c *Change) beginNameChange(path string, to *trackedFile) {
	if !c.covers(path) {
		return
	}
	if _, isRecorded := c.recorder.names[path]; !isRecorded {
		c.recorder.trackMissing(path)
	}
	c.recorder.queue(journalEntry{Kind: kindPathChanging, Path: quote.Text(path)})
	c.names = append(c.names, pendingName{path: path, to: to})
}

// trackParentOf tracks the folder in which path is created or removed.
func (c *Change) trackParentOf(path string) {
	if dir, _ := vfs.Split(path); c.covers(path) {
		c.recorder.trackFolder(dir)
	}
}

// Done ends the change. made says whether the operation succeeded.
func (c *Change) Done(made bool) {
	if c == nil {
		return
	}
	digest := ""
	if made && c.index != nil {
		digest = readIndexDigest(c.index.fd)
	}
	r := c.recorder
	r.mu.Lock()
	for _, ref := range c.refs {
		if ref.isLinked && !made {
			r.removeBackupLink(ref)
		}
		r.endWrite(ref)
		r.release(ref)
	}
	if digest != "" {
		r.queueIndexDigest(c.index.trackedFile, digest)
	}
	if made && c.discarded != nil {
		r.forget(c.discarded)
	}
	c.finishNameChanges(made)
	r.flushSoon()
	r.mu.Unlock()
	for _, ref := range c.refs {
		if ref.ownsFD {
			ref.fd.Close()
		}
	}
}

// finishNameChanges journals the file that each changed path now leads to. The caller holds the Recorder's mu.
func (c *Change) finishNameChanges(made bool) {
	for _, n := range c.names {
		if !made {
			n.to = c.recorder.names[n.path].file
		}
		c.recorder.queueNameResult(n.path, n.to)
	}
	c.names = nil
}

// endWrite takes the file's stamp if no other writer in the sandbox is active. The caller holds mu, and the stat happens under it,
// so that an older stamp never overwrites a newer one.
func (r *Recorder) endWrite(ref *fileRef) {
	ref.activeWriters--
	attr, err := ref.fd.Stat()
	if err != nil {
		return
	}
	if attr.Nlink == 0 || ref.isLinked {
		r.forget(ref.trackedFile)
	}
	if now := stampOf(&attr); ref.activeWriters == 0 && ref.lastStamp != now {
		r.queueWriting(ref.trackedFile)
		ref.lastStamp = now
	}
}

// release drops a reference, and has the file's stamp journaled: at once if it was the last reference, and otherwise after a
// delay. The caller holds mu.
func (r *Recorder) release(ref *fileRef) {
	ref.refCount--
	if ref.refCount == 0 {
		r.queueStamp(ref.trackedFile)
	} else if ref.writePending {
		r.queueStampSoon(ref.trackedFile)
	}
}
