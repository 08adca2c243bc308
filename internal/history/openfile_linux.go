package history

import (
	"time"
)

// settleDelay is how long the journal may lack the latest stamp of a file that stays open.
// Until it has that, an undo cannot tell the person's edits from the session's.
const stampDelay = 250 * time.Millisecond

// OpenFile is a file that the sandbox holds open for writing. A nil OpenFile needs nothing.
type OpenFile struct {
	recorder *Recorder
	ref      *fileRef
	isIndex  bool
	// isUnseen says that it is written without BeginWrite. The Recorder's mu guards it.
	isPassthrough bool
}

// KeepOpen is Done for a change that has opened a file, and has not written to it. The file must stay open until Close.
func (c *Change) KeepOpen() *OpenFile {
	if c == nil || len(c.refs) == 0 {
		c.Done(true)
		return nil
	}
	r := c.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	ref := c.refs[0]
	ref.activeWriters--
	r.queueStampSoon(ref.trackedFile)
	return &OpenFile{recorder: r, ref: ref, isIndex: c.index != nil}
}

// BeginWrite comes before each write, and EndWrite follows if it gives true.
//
// It gives false if history lacks the file's present content, because there has been a checkpoint or
// someone else has written to it. The caller then replaces this OpenFile with one from [Recorder.Writing].
func (o *OpenFile) BeginWrite() bool {
	if o == nil {
		return true
	}
	r, ref := o.recorder, o.ref
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.files[ref.id] != ref.trackedFile {
		return false
	}
	if ref.activeWriters == 0 {
		if attr, err := ref.fd.Stat(); err != nil || stampOf(&attr) != ref.lastStamp {
			return false
		}
	}
	ref.activeWriters++
	if !ref.writePending {
		r.queueWriting(ref.trackedFile)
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
	o.recorder.endWrite(o.ref)
	o.recorder.queueStampSoon(o.ref.trackedFile)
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
	if !o.isPassthrough {
		o.isPassthrough = true
		o.ref.activeWriters++
		r.queueWriting(o.ref.trackedFile)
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
		digest = readIndexDigest(o.ref.fd)
	}
	r := o.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	if o.isPassthrough {
		r.endWrite(o.ref)
	}
	r.release(o.ref)
	r.queueIndexDigest(o.ref.trackedFile, digest)
	r.flushSoon()
}

// CloseMapped is Close for a file that can still be written unseen, through a mapping.
func (o *OpenFile) CloseMapped() {
	if o == nil {
		return
	}
	r, ref := o.recorder, o.ref
	r.mu.Lock()
	if !ref.isMapped && r.files[ref.id] == ref.trackedFile {
		ref.isMapped = true
		ref.birthTime = timestampOf(ref.fd.Born())
		ref.refCount++
		ref.activeWriters++
		r.queueWriting(ref.trackedFile)
	}
	r.mu.Unlock()
	o.Close()
}

// settleSoon has the journal get an open file's stamp after settleDelay. It needs mu.
func (r *Recorder) queueStampSoon(f *trackedFile) {
	if f.writePending {
		r.unstamped[f] = true
	}
	if r.stampTimer != nil {
		return
	}
	r.stampTimer = time.AfterFunc(stampDelay, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.stampTimer = nil
		r.queueIdleStamps()
		_ = r.flush() // the next change will report it
	})
}

func (r *Recorder) queueIdleStamps() {
	for f := range r.unstamped {
		if f.activeWriters == 0 {
			r.queueStamp(f)
		}
	}
}

// settleAll also stamps the files that may be mapped, wherever they now are. It needs mu.
func (r *Recorder) queueAllStamps() {
	r.queueIdleStamps()
	for path, n := range r.names {
		if n.file == nil || !n.file.isMapped {
			continue
		}
		if attr, err := r.tree.Stat(path); err == nil && attr.FileID == n.file.id {
			n.file.lastStamp = stampOf(&attr)
			r.queueStamp(n.file)
		}
	}
}
