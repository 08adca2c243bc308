package history

import (
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Creating readies history for something new at path. Follow it with Made or Opened.
func (r *Recorder) Creating(path string) *Change {
	return r.prepare(path, func(c *Change) {
		c.trackParentOf(path)
		if c.covers(path) {
			r.trackMissing(path)
		}
		c.beginNameChange(path, nil)
	})
}

// Made is Done for Creating.
func (c *Change) Made(made bool) {
	if c != nil && made && len(c.names) > 0 {
		if attr, err := c.recorder.tree.Stat(c.names[0].path); err == nil {
			c.recorder.mu.Lock()
			c.names[0].to = c.recorder.newClosedFile(&attr)
			c.recorder.mu.Unlock()
		}
	}
	c.Done(made)
}

// Opened turns Creating into Writing, for the new file.
func (c *Change) Opened(file tree.File, attr *vfs.Attr) {
	if c == nil || len(c.names) == 0 {
		return
	}
	r := c.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	f := r.newFile(attr)
	r.queueWriting(f)
	ref := c.addRef(f, file)
	if mayBeIndex(c.names[0].path) {
		c.index = ref
	}
	c.names[0].to = f
	c.finishNameChanges(true)
	r.flushSoon()
}

// Altering readies history for a change of a file's metadata. path is "" for a
// file that has lost its name. The file must stay open until Done.
func (r *Recorder) Altering(path string, file tree.File) *Change {
	return r.prepare(path, func(c *Change) {
		c.trackParentOf(path) // as undo may make the file anew
		if ref := c.acquire(path, file); ref != nil {
			r.queueWriting(ref.trackedFile)
		}
	})
}

// Writing is Altering for a change of its content.
func (r *Recorder) Writing(path string, file tree.File) *Change {
	c := r.Altering(path, file)
	if c == nil || len(c.refs) == 0 {
		return c
	}
	c.backUp(path, c.refs[0], byCopy)
	if mayBeIndex(path) {
		c.index = c.refs[0]
	}
	return c
}

// Removal is a name that is about to go.
type Removal struct {
	Path string
	Attr *vfs.Attr
	// InUse says that the sandbox has the file open.
	InUse bool
}

// Removing readies history for a removal.
func (r *Recorder) Removing(removal Removal) *Change {
	if c := r.prepareDiscard(removal); c != nil {
		return c
	}
	var ref *fileRef
	c := r.prepare(removal.Path, func(c *Change) {
		c.trackParentOf(removal.Path)
		if ref = c.acquireAt(removal.Path); ref != nil {
			c.beginNameChange(removal.Path, nil)
		}
	})
	if ref != nil {
		c.backUp(removal.Path, ref, backupMethodFor(removal.InUse))
	}
	return c
}

// discarding is Removing for what is all the session's own work. The journal need not
// know beforehand, since the path will be as it was at first. It gives nil for anything else.
func (r *Recorder) prepareDiscard(removal Removal) *Change {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	known, attr := r.names[removal.Path], removal.Attr
	f := known.file
	isOwn := known.isNew && f != nil && !f.hasInitialState && f.id == attr.FileID && f.lastStamp == stampOf(attr)
	if !isOwn || f.refCount > 0 || attr.Nlink > 1 && !attr.IsDir() {
		return nil
	}
	return &Change{recorder: r, names: []pendingName{{removal.Path, nil}}, discarded: f}
}

// Linking readies history for the file at from to get the further name to.
func (r *Recorder) Linking(from, to string) *Change {
	return r.prepare(to, func(c *Change) {
		c.trackParentOf(to)
		if c.covers(to) {
			r.trackMissing(to)
		}
		c.beginNameChange(to, c.trackNewName(c.acquireAt(from), pathPair{from, to}))
	})
}

// arriving is the file that gets a new name. One that comes from an excluded path is tracked from now on.
func (c *Change) trackNewName(ref *fileRef, r pathPair) *trackedFile {
	if ref != nil {
		ref.interimPath = "" // a later version at its old path does not replace it
		return ref.trackedFile
	}
	attr, err := c.recorder.tree.Stat(r.from)
	if err != nil || !c.covers(r.to) {
		return nil
	}
	return c.recorder.newClosedFile(&attr)
}

// Forget frees the memory for a path that will not be changed again, and whose file has no other name.
func (r *Recorder) Forget(path string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if f := r.names[path].file; f != nil {
		r.forget(f)
	}
	delete(r.names, path)
}
