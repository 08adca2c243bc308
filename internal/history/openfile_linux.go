package history

import (
	"time"
)

// settleDelay is how long the journal may lack the latest stamp of a file that stays open.
// Until it has that, an undo cannot tell the person's edits from the session's.
const settleDelay = 250 * time.Millisecond

// OpenFile is a file that the sandbox holds open for writing. A nil OpenFile needs nothing.
type OpenFile struct {
	recorder *Recorder
	hold     *hold
	isIndex  bool
	// isUnseen says that it is written without BeginWrite. The Recorder's mu guards it.
	isUnseen bool
}

// KeepOpen is Done for a change that has opened a file, and has not written to it. The file must stay open until Close.
func (c *Change) KeepOpen() *OpenFile {
	if c == nil || len(c.holds) == 0 {
		c.Done(true)
		return nil
	}
	r := c.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	h := c.holds[0]
	h.active--
	r.settleSoon(h.tracked)
	return &OpenFile{recorder: r, hold: h, isIndex: c.index != nil}
}

// BeginWrite comes before each write, and EndWrite follows if it gives true.
//
// It gives false if history lacks the file's present content, because there has been a checkpoint or
// someone else has written to it. The caller then replaces this OpenFile with one from [Recorder.Writing].
func (o *OpenFile) BeginWrite() bool {
	if o == nil {
		return true
	}
	r, h := o.recorder, o.hold
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.files[h.id] != h.tracked {
		return false
	}
	if h.active == 0 {
		if attr, err := h.ref.Stat(); err != nil || stampOf(&attr) != h.left {
			return false
		}
	}
	h.active++
	if !h.isWriting {
		r.noteWriting(h.tracked)
		_ = r.flush() // the next change will report it
	}
	return true
}

// EndWrite follows a write.
func (o *OpenFile) EndWrite() {
	if o == nil {
		return
	}
	o.recorder.mu.Lock()
	defer o.recorder.mu.Unlock()
	o.recorder.endActivity(o.hold)
	o.recorder.settleSoon(o.hold.tracked)
}

// WriteUnseen says that from now until Close the kernel writes to the file by itself.
// All that happens to the file meanwhile counts as the session's.
func (o *OpenFile) WriteUnseen() {
	if o == nil {
		return
	}
	r := o.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	if !o.isUnseen {
		o.isUnseen = true
		o.hold.active++
		r.noteWriting(o.hold.tracked)
		_ = r.flush() // the next change will report it
	}
}

// Close follows the last write.
func (o *OpenFile) Close() {
	if o == nil {
		return
	}
	digest := ""
	if o.isIndex {
		digest = stagedDigest(o.hold.ref)
	}
	r := o.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	if o.isUnseen {
		r.endActivity(o.hold)
	}
	r.release(o.hold)
	r.noteStaged(o.hold.tracked, digest)
	r.flushSoon()
}

// CloseMapped is Close for a file that can still be written unseen, through a mapping.
func (o *OpenFile) CloseMapped() {
	if o == nil {
		return
	}
	r, h := o.recorder, o.hold
	r.mu.Lock()
	if !h.isMapped && r.files[h.id] == h.tracked {
		h.isMapped = true
		h.born = instantOf(h.ref.Born())
		h.holders++
		h.active++
		r.noteWriting(h.tracked)
	}
	r.mu.Unlock()
	o.Close()
}

// settleSoon has the journal get an open file's stamp after settleDelay. It needs mu.
func (r *Recorder) settleSoon(f *tracked) {
	if f.isWriting {
		r.unsettled[f] = true
	}
	if r.settleTimer != nil {
		return
	}
	r.settleTimer = time.AfterFunc(settleDelay, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.settleTimer = nil
		r.settleIdle()
		_ = r.flush() // the next change will report it
	})
}

func (r *Recorder) settleIdle() {
	for f := range r.unsettled {
		if f.active == 0 {
			r.settle(f)
		}
	}
}

// settleAll also stamps the files that may be mapped, wherever they now are. It needs mu.
func (r *Recorder) settleAll() {
	r.settleIdle()
	for path, n := range r.names {
		if n.file == nil || !n.file.isMapped {
			continue
		}
		if attr, err := r.tree.Stat(path); err == nil && attr.FileID == n.file.id {
			n.file.left = stampOf(&attr)
			r.settle(n.file)
		}
	}
}
