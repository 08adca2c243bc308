package history

import (
	"fmt"
	"maps"
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Move is a rename.
type Move struct {
	From, To string
	Exchange bool
	// InUse says that the sandbox has the file at To open.
	InUse bool
}

type route struct{ from, to string }

// Moving readies history for a rename. It notes every entry of a folder that moves,
// but keeps content only where undo could not move that back.
func (r *Recorder) Moving(m Move) *Change {
	var moved, replaced *hold
	c := r.prepare(m.From, func(c *Change) {
		c.noteFolderOf(m.From)
		c.noteFolderOf(m.To)
		replaced = c.holdAt(m.To)
		moved = c.holdAt(m.From)
	})
	if c == nil || moved != nil && replaced != nil && moved.tracked == replaced.tracked {
		return c // between two names of one file, rename does nothing
	}
	if mayBeIndex(m.To) {
		c.index = moved
	}
	if replaced != nil && !m.Exchange {
		c.keep(m.To, replaced, methodFor(m.InUse))
	}
	// arrivals has what each path will lead to.
	arrivals := map[string]*tracked{}
	c.follow(route{m.From, m.To}, arrivals)
	if m.Exchange {
		c.follow(route{m.To, m.From}, arrivals)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(arrivals)) {
		if _, isRecorded := r.names[path]; !isRecorded && replaced != nil {
			// If something is there, the folder is not empty and the rename will fail.
			step := c.newStep()
			step.holdAt(path)
			c.endStep(step)
		}
		c.redirect(path, arrivals[path])
	}
	if err := r.flush(); err != nil {
		c.lose(m.From, err, c.responseIfHarmless())
	}
	return c
}

// follow notes where a file goes, and all that is beneath it. It locks for one entry at a time,
// so that a large folder holds up nobody else.
func (c *Change) follow(way route, arrivals map[string]*tracked) {
	r := c.recorder
	step := c.newStep()
	r.mu.Lock()
	h := step.holdAt(way.from)
	f := step.arriving(h, way)
	isDir := f != nil && f.left.isDir()
	r.mu.Unlock()
	if _, isTaken := arrivals[way.from]; !isTaken {
		arrivals[way.from] = nil
	}
	arrivals[way.to] = f
	// Undo finds a file by the names that it has been told of, and moves it only within the root's filesystem.
	if h != nil && (!c.covers(way.to) || h.id.Dev != r.tree.Device()) {
		step.keep(way.from, h, byCopy)
	}
	r.mu.Lock()
	c.endStep(step)
	r.mu.Unlock()
	if isDir && (c.covers(way.from) || c.covers(way.to)) {
		c.followEntries(way, arrivals)
	}
}

func (c *Change) followEntries(way route, arrivals map[string]*tracked) {
	var names []string
	err := c.recorder.tree.ReadDir(way.from, func(e vfs.Entry) bool {
		names = append(names, e.Name)
		return true
	})
	if err != nil && !isOutOfReach(err) {
		c.lose(way.from, fmt.Errorf("it cannot be listed: %w", err), c.settings.WhenLost)
	}
	for _, name := range names {
		c.follow(route{vfs.Join(way.from, name), vfs.Join(way.to, name)}, arrivals)
	}
}

// isOutOfReach is true of the errors for a path in a closed folder, or one that is too long.
// Only a folder's rename can affect such a path, and undo renames that folder back with all that is in it.
func isOutOfReach(err error) bool { return err == syscall.EACCES || err == syscall.ENAMETOOLONG }

// newStep gives a Change with which to look at one entry of a folder that moves.
func (c *Change) newStep() *Change { return &Change{recorder: c.recorder, settings: c.settings} }

// endStep takes over a step's losses, and leaves its facts to be written with the rest. It needs mu.
func (c *Change) endStep(step *Change) {
	for _, h := range step.holds {
		h.holders--
		h.active--
		h.ref.Close()
	}
	c.unkept = append(c.unkept, step.unkept...)
	if step.loss != nil && (c.loss == nil || step.loss.Response > c.loss.Response) {
		c.loss = step.loss
	}
}
