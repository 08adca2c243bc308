package history

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/quote"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Change is an operation that history is ready for. Its maker calls Done, whether or not it
// goes ahead. A nil Change needs nothing.
type Change struct {
	keeper   *Keeper
	settings *Settings
	names    []renamed
	holds    []*hold
	// discards is a file that ends with the change.
	discards *tracked
	loss     *Loss
}

// Loss says why a change could not be undone.
type Loss struct {
	Path, Reason string
	// Forbids says that history is required, so the change must not be made.
	Forbids bool
}

// renamed is a path that the change makes lead to another file, or to none.
type renamed struct {
	path string
	to   *tracked
}

// hold keeps a file busy for as long as a change lasts.
type hold struct {
	*tracked
	ref   tree.File
	owned bool // ref is the hold's to close
	// linked says that the store has been given a name for this very file.
	linked bool
}

// prepare has facts gather what the journal must know before a change of path, and writes that.
func (k *Keeper) prepare(path string, facts func(*Change)) *Change {
	if k == nil {
		return nil
	}
	c := &Change{keeper: k, settings: k.settings.Load()}
	k.mu.Lock()
	defer k.mu.Unlock()
	before := len(k.pending)
	if k.begin(); k.broken == nil {
		facts(c)
	}
	if len(k.pending) > before {
		_ = k.flush()
	}
	if k.broken != nil && !c.settings.excludes(path) {
		c.lose(path, k.broken)
	}
	return c
}

func (c *Change) lose(path string, err error) {
	if c.loss == nil {
		c.loss = &Loss{path, err.Error(), c.settings.Required}
	}
}

// Loss is nil if the change can be undone, or if that it cannot has been said before.
func (c *Change) Loss() *Loss {
	if c == nil {
		return nil
	}
	return c.loss
}

// Linked reports whether the file that loses its name lives on in the store. It must never be written again.
func (c *Change) Linked() bool {
	return c != nil && slices.ContainsFunc(c.holds, func(h *hold) bool { return h.linked })
}

// The methods from here to Done need the keeper's mu.

// covered is path, or "" if history is not kept for it.
func (c *Change) covered(path string) string {
	if path == "" || c.settings.excludes(path) {
		return ""
	}
	return path
}

// hold tracks the file that ref stands for. It gives nil for one that history has no part in.
func (c *Change) hold(path string, ref tree.File, removing bool) *hold {
	f, err := c.keeper.track(c.covered(path), ref, removing)
	if err != nil {
		c.lose(path, err)
	}
	if f == nil {
		return nil
	}
	f.busy++
	h := &hold{tracked: f, ref: ref}
	c.holds = append(c.holds, h)
	return h
}

// holdAt is hold for whatever is at path, which may be nothing.
func (c *Change) holdAt(path string, removing bool) *hold {
	ref, err := c.keeper.tree.Ref(path)
	if err != nil {
		if !absent(err) {
			c.lose(path, err)
		}
		return nil
	}
	h := c.hold(path, ref, removing)
	if h == nil {
		ref.Close()
		return nil
	}
	h.owned = true
	return h
}

// point says that path, whose present file is tracked if it has one, is about to lead to another.
func (c *Change) point(path string, to *tracked) {
	if c.covered(path) == "" {
		return
	}
	c.keeper.noteFree(path)
	c.keeper.note(fact{Fact: factMoving, Path: quote.Text(path)})
	c.names = append(c.names, renamed{path, to})
}

// inFolder notes the folder in which path comes or goes.
func (c *Change) inFolder(path string) {
	if dir, _ := vfs.Split(path); c.covered(path) != "" {
		c.keeper.noteFolder(dir)
	}
}

func (k *Keeper) write(f *tracked) {
	if !f.writing {
		f.writing = true
		k.note(fact{Fact: factWriting, File: f.number})
	}
}

// Done ends the change, which was made or not.
func (c *Change) Done(made bool) {
	if c == nil {
		return
	}
	k := c.keeper
	k.mu.Lock()
	for _, h := range c.holds {
		k.release(h, made)
	}
	if made && c.discards != nil {
		k.forget(c.discards)
	}
	c.leaveNames(made)
	k.flushSoon()
	k.mu.Unlock()
	for _, h := range c.holds {
		if h.owned {
			h.ref.Close()
		}
	}
}

func (c *Change) leaveNames(made bool) {
	for _, n := range c.names {
		if !made {
			n.to = c.keeper.names[n.path].file
		}
		c.keeper.leave(n.path, n.to)
	}
	c.names = nil
}

// release looks at the file under mu, so that an older stamp is never written after a newer.
func (k *Keeper) release(h *hold, made bool) {
	if h.linked && !made {
		k.unlink(h)
	}
	if h.busy--; h.busy > 0 && !h.unseen {
		return
	}
	attr, err := h.ref.Stat()
	if err != nil {
		return
	}
	if attr.Nlink == 0 || h.linked {
		k.forget(h.tracked)
	}
	if now := stampOf(&attr); h.busy == 0 && (h.writing || h.left != now) {
		h.left, h.writing = now, false
		k.note(fact{Fact: factLeft, File: h.number, Stamp: &h.left})
	}
}

// DoneAtEnd is Done for a file that can still be written unseen, through a mapping.
func (c *Change) DoneAtEnd() {
	if c == nil {
		return
	}
	c.keeper.mu.Lock()
	for _, h := range c.holds {
		if !h.unseen {
			h.unseen, h.born = true, instantOf(h.ref.Born())
			h.busy++
		}
	}
	c.keeper.mu.Unlock()
	c.Done(true)
}

// settleUnseen stamps the files that DoneAtEnd left open, wherever they now are.
func (k *Keeper) settleUnseen() {
	for path, n := range k.names {
		if n.file == nil || !n.file.unseen {
			continue
		}
		if attr, err := k.tree.Stat(path); err == nil && attr.FileID == n.file.id {
			k.note(fact{Fact: factLeft, File: n.file.number, Stamp: new(stampOf(&attr))})
		}
	}
}
