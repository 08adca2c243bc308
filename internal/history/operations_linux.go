package history

import (
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Creating readies history for something new at path. Follow it with Made or Opened.
func (r *Recorder) Creating(path string) *Change {
	return r.prepare(path, func(c *Change) {
		c.noteFolderOf(path)
		if c.covers(path) {
			r.noteFree(path)
		}
		c.redirect(path, nil)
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
	r.noteWriting(f)
	h := c.addHold(f, file)
	if mayBeIndex(c.names[0].path) {
		c.index = h
	}
	c.names[0].to = f
	c.leaveNames(true)
	r.flushSoon()
}

// Altering readies history for a change of a file's metadata. path is "" for a
// file that has lost its name. The file must stay open until Done.
func (r *Recorder) Altering(path string, file tree.File) *Change {
	return r.prepare(path, func(c *Change) {
		c.noteFolderOf(path) // as undo may make the file anew
		if h := c.hold(path, file); h != nil {
			r.noteWriting(h.tracked)
		}
	})
}

// Writing is Altering for a change of its content.
func (r *Recorder) Writing(path string, file tree.File) *Change {
	c := r.Altering(path, file)
	if c == nil || len(c.holds) == 0 {
		return c
	}
	c.keep(path, c.holds[0], byCopy)
	if mayBeIndex(path) {
		c.index = c.holds[0]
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
	if c := r.discarding(removal); c != nil {
		return c
	}
	var h *hold
	c := r.prepare(removal.Path, func(c *Change) {
		c.noteFolderOf(removal.Path)
		if h = c.holdAt(removal.Path); h != nil {
			c.redirect(removal.Path, nil)
		}
	})
	if h != nil {
		c.keep(removal.Path, h, methodFor(removal.InUse))
	}
	return c
}

// discarding is Removing for what is all the session's own work. The journal need not
// know beforehand, since the path will be as it was at first. It gives nil for anything else.
func (r *Recorder) discarding(removal Removal) *Change {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	known, attr := r.names[removal.Path], removal.Attr
	f := known.file
	isOwn := known.isNew && f != nil && !f.isDescribed && f.id == attr.FileID && f.left == stampOf(attr)
	if !isOwn || f.holders > 0 || attr.Nlink > 1 && !attr.IsDir() {
		return nil
	}
	return &Change{recorder: r, names: []pendingName{{removal.Path, nil}}, discards: f}
}

// Linking readies history for the file at from to get the further name to.
func (r *Recorder) Linking(from, to string) *Change {
	return r.prepare(to, func(c *Change) {
		c.noteFolderOf(to)
		if c.covers(to) {
			r.noteFree(to)
		}
		c.redirect(to, c.arriving(c.holdAt(from), route{from, to}))
	})
}

// arriving is the file that gets a new name. One that comes from an excluded path is tracked from now on.
func (c *Change) arriving(h *hold, r route) *tracked {
	if h != nil {
		h.interimAt = "" // a later version at its old path does not replace it
		return h.tracked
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
