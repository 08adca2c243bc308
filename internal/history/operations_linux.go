package history

import (
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Creating readies history for something new at path. Follow it with Made or Opened.
func (k *Keeper) Creating(path string) *Change {
	return k.prepare(path, func(c *Change) {
		c.inFolder(path)
		c.point(path, nil)
	})
}

// Made is Done for Creating.
func (c *Change) Made(made bool) {
	if c != nil && made && len(c.names) > 0 {
		if attr, err := c.keeper.tree.Stat(c.names[0].path); err == nil {
			c.keeper.mu.Lock()
			f := c.keeper.newFile(&attr)
			c.names[0].to = f
			c.keeper.note(fact{Fact: factLeft, File: f.number, Stamp: &f.left})
			c.keeper.mu.Unlock()
		}
	}
	c.Done(made)
}

// Opened turns Creating into Writing, for the new file.
func (c *Change) Opened(file tree.File, attr *vfs.Attr) {
	if c == nil || len(c.names) == 0 {
		return
	}
	k := c.keeper
	k.mu.Lock()
	defer k.mu.Unlock()
	f := k.newFile(attr)
	f.busy++
	k.write(f)
	c.holds, c.names[0].to = []*hold{{tracked: f, ref: file}}, f
	c.leaveNames(true)
	k.flushSoon()
}

// Altering readies history for a change of a file's metadata. path is "" for a
// file that has lost its name. The file must stay open until Done.
func (k *Keeper) Altering(path string, file tree.File) *Change {
	return k.prepare(path, func(c *Change) {
		c.inFolder(path) // as undo may make the file anew
		if h := c.hold(path, file, false); h != nil {
			k.write(h.tracked)
		}
	})
}

// Writing is Altering for a change of its content.
func (k *Keeper) Writing(path string, file tree.File) *Change {
	c := k.Altering(path, file)
	if c != nil && len(c.holds) > 0 {
		c.keep(path, c.holds[0], false)
	}
	return c
}

// Removing readies history for the file at path to go. inUse says that the sandbox has it open.
func (k *Keeper) Removing(path string, attr *vfs.Attr, inUse bool) *Change {
	if c := k.discarding(path, attr); c != nil {
		return c
	}
	var h *hold
	c := k.prepare(path, func(c *Change) {
		c.inFolder(path)
		if h = c.holdAt(path, true); h != nil {
			c.point(path, nil)
		}
	})
	if h != nil {
		c.keep(path, h, !inUse)
	}
	return c
}

// discarding is Removing for what is all the session's own work. The journal need not
// know beforehand, since the path will be as it was at first.
func (k *Keeper) discarding(path string, attr *vfs.Attr) *Change {
	if k == nil {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	known := k.names[path]
	f := known.file
	if !known.made() || f == nil || f.was != nil || f.busy > 0 || f.id != attr.FileID || f.left != stampOf(attr) || attr.Nlink > 1 && !attr.IsDir() {
		return nil
	}
	return &Change{keeper: k, names: []renamed{{path, nil}}, discards: f}
}

// Linking readies history for the file at from to get the further name to.
func (k *Keeper) Linking(from, to string) *Change {
	return k.prepare(to, func(c *Change) {
		c.inFolder(to)
		c.point(to, c.arriving(c.holdAt(from, false), route{from, to}))
	})
}

// arriving is the file that h holds. One that comes from an excluded path is tracked from now on.
func (c *Change) arriving(h *hold, r route) *tracked {
	if h != nil {
		return h.tracked
	}
	attr, err := c.keeper.tree.Stat(r.from)
	if err != nil || c.covered(r.to) == "" {
		return nil
	}
	f := c.keeper.newFile(&attr)
	c.keeper.note(fact{Fact: factLeft, File: f.number, Stamp: &f.left})
	return f
}
