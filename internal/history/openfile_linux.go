package history

import (
	"time"
)

// stampDelay is how long the journal may lack the latest stamp of a file that stays open. Until the journal has that stamp, an
// undo cannot tell the user's edits from the session's.
const stampDelay = 250 * time.Millisecond

// OpenFile is a file that the sandbox has open for writing. Its methods do nothing on a nil OpenFile.
type OpenFile struct {
	recorder *Recorder
	ref      *fileRef
	isIndex  bool
	// isPassthrough is set if the kernel writes to the file without calls of BeginWrite. The Recorder's mu guards it.
	isPassthrough bool
}

// KeepOpen is Done for a change that has opened a file, and has not written to it. The file must stay open until Close.
func (c *Change) KeepOpen() *OpenFile {
	if c == nil || len(c.refs) == 0 {
		c.Done(changeMade)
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

// BeginWrite must be called before each write. If it returns true, call EndWrite after the write.
//
// It returns false if history lacks the file's present content, because there has been a checkpoint or someone else has written to
// the file. The caller then replaces this OpenFile with one from [Recorder.Writing].
func (o *OpenFile) BeginWrite() bool {
	if o == nil {
		return true
	}
	r := o.recorder
	ref := o.ref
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

// EndWrite ends the write that BeginWrite started.
func (o *OpenFile) EndWrite() {
	if o == nil {
		return
	}
	o.recorder.mu.Lock()
	defer o.recorder.mu.Unlock()
	o.recorder.endWrite(o.ref)
	o.recorder.queueStampSoon(o.ref.trackedFile)
}

// WriteUnseen records that until Close the kernel writes to the file directly, by passthrough. Every change to the file in that
// time counts as the session's.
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

// Close releases the file. Call it after the last write.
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

// CloseMapped is Close for a file that may still be written through a memory mapping, which the server does not see.
func (o *OpenFile) CloseMapped() {
	if o == nil {
		return
	}
	r := o.recorder
	ref := o.ref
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

// queueStampSoon schedules an open file's stamp to be journaled after stampDelay. The caller holds mu.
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

// queueIdleStamps queues the stamps of the open files that are not being written right now. The caller holds mu.
func (r *Recorder) queueIdleStamps() {
	for f := range r.unstamped {
		if f.activeWriters == 0 {
			r.queueStamp(f)
		}
	}
}

// queueAllStamps is queueIdleStamps that also stamps the files that may be mapped, under their present names. The caller holds mu.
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
