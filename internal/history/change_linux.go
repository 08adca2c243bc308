package history

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Change is an operation that history is ready for. Its maker checks Loss, and then calls Done
// whether or not it goes ahead. A nil Change needs nothing.
type Change struct {
	recorder *Recorder
	settings *Settings
	names    []pendingName
	refs     []*fileRef
	// discards is a file that ends with the change.
	discarded *trackedFile
	// index is a file that may be a git index once the change is made.
	index *fileRef
	loss  *Loss
	// unkept are the files whose content is lost if the change goes ahead.
	failedBackups []failedBackup
}

// Loss says why a change could not be undone, and what is to be done about that.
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

// hold is a change's reference to a file.
type fileRef struct {
	*trackedFile
	fd tree.File
	// ownsRef says that ref is the hold's to close.
	ownsFD bool
	// isLinked says that the store has been given a name for this very file.
	isLinked bool
}

// prepare has gather note what the journal must know before a change of path, and writes that.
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

// responseIfHarmless is the response to a change that cannot be undone, but destroys nothing of the person's.
func (c *Change) nonDestructiveResponse() Response {
	if c.settings.WhenLost == Refuse {
		return Refuse
	}
	return Allow
}

// lose keeps the loss that has the strictest response.
func (c *Change) recordLoss(path string, err error, response Response) {
	if c.loss == nil || response > c.loss.Response {
		c.loss = &Loss{path, err.Error(), response}
	}
}

// Loss is nil if the change can be undone, or if that it cannot has been accepted before.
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
		r.queue(journalEntry{Kind: kindLost, File: f.number, Reason: quote.Text(f.reason)})
		f.pendingBackup = nil
	}
	_ = r.flush() // the loss is being reported
}

// Linked reports whether the file that loses its name lives on in the store. It must never be written again.
func (c *Change) Linked() bool {
	return c != nil && slices.ContainsFunc(c.refs, func(ref *fileRef) bool { return ref.isLinked })
}

// covers reports whether history is kept for a path. The exclusions are written for the root's paths alone.
func (c *Change) covers(path string) bool {
	return path != "" && (c.recorder.parent != nil || !c.settings.excludes(path))
}

// The methods from here to Done need the Recorder's mu.

// hold tracks the file that ref stands for. It gives nil for one that history has no part in.
func (c *Change) acquire(path string, ref tree.File) *fileRef {
	trackedPath := path
	if !c.covers(path) {
		trackedPath = ""
	}
	f, err := c.recorder.track(trackedPath, ref)
	if err != nil {
		c.recordLoss(path, err, c.settings.WhenLost)
	}
	if f == nil {
		return nil
	}
	return c.addRef(f, ref)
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

// redirect says that path is about to lead to another file. If it has one now, that is tracked already.
func (c *Change) beginNameChange(path string, to *trackedFile) {
	if !c.covers(path) {
		return
	}
	if _, isRecorded := c.recorder.names[path]; !isRecorded {
		c.recorder.trackMissing(path)
	}
	c.recorder.queue(journalEntry{Kind: kindMoving, Path: quote.Text(path)})
	c.names = append(c.names, pendingName{path, to})
}

// noteFolderOf notes the folder in which path comes or goes.
func (c *Change) trackParentOf(path string) {
	if dir, _ := vfs.Split(path); c.covers(path) {
		c.recorder.trackFolder(dir)
	}
}

// Done ends the change, which was made or not.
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

func (c *Change) finishNameChanges(made bool) {
	for _, n := range c.names {
		if !made {
			n.to = c.recorder.names[n.path].file
		}
		c.recorder.queueNameResult(n.path, n.to)
	}
	c.names = nil
}

// endActivity takes the file's stamp once nothing in the sandbox is altering it.
// It looks at the file under mu, so that an older stamp never follows a newer.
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

func (r *Recorder) release(ref *fileRef) {
	ref.refCount--
	if ref.refCount == 0 {
		r.queueStamp(ref.trackedFile)
	} else if ref.writePending {
		r.queueStampSoon(ref.trackedFile)
	}
}
