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
	holds    []*hold
	// discards is a file that ends with the change.
	discards *tracked
	// index is a file that may be a git index once the change is made.
	index *hold
	loss  *Loss
	// unkept are the files whose content is lost if the change goes ahead.
	unkept []unkeptFile
}

// Loss says why a change could not be undone, and what is to be done about that.
type Loss struct {
	Path, Reason string
	Response     Response
}

// pendingName is a path that the change makes lead to another file, or to none.
type pendingName struct {
	path string
	to   *tracked
}

type unkeptFile struct {
	*tracked
	reason string
}

// hold is a change's reference to a file.
type hold struct {
	*tracked
	ref tree.File
	// ownsRef says that ref is the hold's to close.
	ownsRef bool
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
	if r.broken != nil && c.covers(path) {
		c.lose(path, r.broken, c.responseIfHarmless())
	}
	return c
}

// responseIfHarmless is the response to a change that cannot be undone, but destroys nothing of the person's.
func (c *Change) responseIfHarmless() Response {
	if c.settings.WhenLost == Refuse {
		return Refuse
	}
	return Allow
}

// lose keeps the loss that has the strictest response.
func (c *Change) lose(path string, err error, response Response) {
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
	for _, f := range c.unkept {
		r.note(fact{Fact: factLost, File: f.number, Reason: quote.Text(f.reason)})
		f.original = nil
	}
	_ = r.flush() // the loss is being reported
}

// Linked reports whether the file that loses its name lives on in the store. It must never be written again.
func (c *Change) Linked() bool {
	return c != nil && slices.ContainsFunc(c.holds, func(h *hold) bool { return h.isLinked })
}

// covers reports whether history is kept for a path. The exclusions are written for the root's paths alone.
func (c *Change) covers(path string) bool {
	return path != "" && (c.recorder.parent != nil || !c.settings.excludes(path))
}

// The methods from here to Done need the Recorder's mu.

// hold tracks the file that ref stands for. It gives nil for one that history has no part in.
func (c *Change) hold(path string, ref tree.File) *hold {
	trackedPath := path
	if !c.covers(path) {
		trackedPath = ""
	}
	f, err := c.recorder.track(trackedPath, ref)
	if err != nil {
		c.lose(path, err, c.settings.WhenLost)
	}
	if f == nil {
		return nil
	}
	return c.addHold(f, ref)
}

func (c *Change) addHold(f *tracked, ref tree.File) *hold {
	f.holders++
	f.active++
	h := &hold{tracked: f, ref: ref}
	c.holds = append(c.holds, h)
	return h
}

// holdAt is hold for whatever is at path, which may be nothing.
func (c *Change) holdAt(path string) *hold {
	ref, err := c.recorder.tree.Ref(path)
	switch {
	case absent(err) && c.recorder.names[path].file != nil:
		c.recorder.noteFree(path)
		return nil
	case absent(err) || isOutOfReach(err):
		return nil
	case err != nil:
		c.lose(path, err, c.settings.WhenLost)
		return nil
	}
	h := c.hold(path, ref)
	if h == nil {
		ref.Close()
		return nil
	}
	h.ownsRef = true
	return h
}

// redirect says that path is about to lead to another file. If it has one now, that is tracked already.
func (c *Change) redirect(path string, to *tracked) {
	if !c.covers(path) {
		return
	}
	if _, isRecorded := c.recorder.names[path]; !isRecorded {
		c.recorder.noteFree(path)
	}
	c.recorder.note(fact{Fact: factMoving, Path: quote.Text(path)})
	c.names = append(c.names, pendingName{path, to})
}

// noteFolderOf notes the folder in which path comes or goes.
func (c *Change) noteFolderOf(path string) {
	if dir, _ := vfs.Split(path); c.covers(path) {
		c.recorder.noteFolder(dir)
	}
}

// Done ends the change, which was made or not.
func (c *Change) Done(made bool) {
	if c == nil {
		return
	}
	digest := ""
	if made && c.index != nil {
		digest = stagedDigest(c.index.ref)
	}
	r := c.recorder
	r.mu.Lock()
	for _, h := range c.holds {
		if h.isLinked && !made {
			r.unlinkKept(h)
		}
		r.endActivity(h)
		r.release(h)
	}
	if digest != "" {
		r.noteStaged(c.index.tracked, digest)
	}
	if made && c.discards != nil {
		r.forget(c.discards)
	}
	c.leaveNames(made)
	r.flushSoon()
	r.mu.Unlock()
	for _, h := range c.holds {
		if h.ownsRef {
			h.ref.Close()
		}
	}
}

func (c *Change) leaveNames(made bool) {
	for _, n := range c.names {
		if !made {
			n.to = c.recorder.names[n.path].file
		}
		c.recorder.leave(n.path, n.to)
	}
	c.names = nil
}

// endActivity takes the file's stamp once nothing in the sandbox is altering it.
// It looks at the file under mu, so that an older stamp never follows a newer.
func (r *Recorder) endActivity(h *hold) {
	h.active--
	attr, err := h.ref.Stat()
	if err != nil {
		return
	}
	if attr.Nlink == 0 || h.isLinked {
		r.forget(h.tracked)
	}
	if now := stampOf(&attr); h.active == 0 && h.left != now {
		r.noteWriting(h.tracked)
		h.left = now
	}
}

func (r *Recorder) release(h *hold) {
	h.holders--
	if h.holders == 0 {
		r.settle(h.tracked)
	} else if h.isWriting {
		r.settleSoon(h.tracked)
	}
}
