package history

import (
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Creating prepares history for the creation of path. Follow it with Made or Opened.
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

// Opened turns a change from Creating into one from Writing, for the regular file that has just been created and opened.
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
	if mayBeGitIndex(c.names[0].path) {
		c.index = ref
	}
	c.names[0].to = f
	c.finishNameChanges(changeMade)
	r.flushSoon()
}

// Altering prepares history for a change of a file's metadata. path is "" for a file that has been unlinked. The file must stay
// open until Done.
func (r *Recorder) Altering(path string, file tree.File) *Change {
	return r.prepare(path, func(c *Change) {
		c.trackParentOf(path) // undo may have to recreate the file, which changes the folder's mtime
		if ref := c.acquire(path, file); ref != nil {
			r.queueWriting(ref.trackedFile)
		}
	})
}

// Writing prepares history for a change of a file's content. It is Altering with a backup.
func (r *Recorder) Writing(path string, file tree.File) *Change {
	c := r.Altering(path, file)
	if c == nil || len(c.refs) == 0 {
		return c
	}
	c.backUp(path, c.refs[0], byCopy)
	if mayBeGitIndex(path) {
		c.index = c.refs[0]
	}
	return c
}

// Removal describes an unlink or an rmdir.
type Removal struct {
	Path string
	Attr *vfs.Attr
	// InUse says that the sandbox has the file open.
	InUse bool
}

// Removing prepares history for an unlink or an rmdir.
func (r *Recorder) Removing(removal Removal) *Change {
	if c := r.prepareDiscard(removal); c != nil {
		return c
	}
	var ref *fileRef
	c := r.prepare(removal.Path, func(c *Change) {
		c.trackParentOf(removal.Path)
		ref = c.acquireAt(removal.Path)
		if ref != nil {
			c.beginNameChange(removal.Path, nil)
		}
	})
	if ref != nil {
		c.backUp(removal.Path, ref, backupMethodFor(removal.InUse))
	}
	return c
}

// prepareDiscard is the fast path of Removing, for a file that the session made at a path that was free. Nothing need be journaled
// beforehand, because the removal returns the path to its first state. It returns nil for any other file.
func (r *Recorder) prepareDiscard(removal Removal) *Change {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	known := r.names[removal.Path]
	attr := removal.Attr
	f := known.file
	isOwn := known.isNew && f != nil && !f.hasInitialState && f.id == attr.FileID && f.lastStamp == stampOf(attr)
	if !isOwn || f.refCount > 0 || attr.Nlink > 1 && !attr.IsDir() {
		return nil
	}
	return &Change{recorder: r, names: []pendingName{{path: removal.Path}}, discarded: f}
}

// Linking prepares history for a new hard link, to, of the file at from.
func (r *Recorder) Linking(from, to string) *Change {
	return r.prepare(to, func(c *Change) {
		c.trackParentOf(to)
		if c.covers(to) {
			r.trackMissing(to)
		}
		source := c.acquireAt(from)
		linked := c.trackNewName(source, pathPair{from: from, to: to})
		c.beginNameChange(to, linked)
	})
}

// trackNewName returns the file that a link or a rename gives a new name. ref is nil if that file is not tracked:
// one that comes from an excluded path is tracked from now on. The caller holds the Recorder's mu.
func (c *Change) trackNewName(ref *fileRef, paths pathPair) *trackedFile {
	if ref != nil {
		ref.interimPath = "" // a later version at its old path must not replace its backup
		return ref.trackedFile
	}
	attr, err := c.recorder.tree.Stat(paths.from)
	if err != nil || !c.covers(paths.to) {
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
