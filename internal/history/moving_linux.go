package history

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Move is a rename.
type Move struct {
	From, To string
	Exchange bool
	// InUse says that the sandbox has the file at To open.
	InUse bool
}

// Moving readies history for a rename. It notes every entry of a folder that moves,
// but keeps content only where undo could not move that back.
func (k *Keeper) Moving(m Move) *Change {
	var replaced *hold
	var routes []route
	c := k.prepare(m.From, func(c *Change) {
		c.inFolder(m.From)
		c.inFolder(m.To)
		replaced = c.holdAt(m.To, false)
		if moved := c.holdAt(m.From, false); moved == nil || replaced == nil || moved.tracked != replaced.tracked {
			routes = []route{{m.From, m.To}}
		}
	})
	if routes == nil {
		return c // between two names of one file, rename does nothing
	}
	if m.Exchange {
		routes = append(routes, route{m.To, m.From})
	} else if replaced != nil {
		c.keep(m.To, replaced, !m.InUse)
	}
	arrivals := map[string]*tracked{}
	for _, r := range routes {
		c.follow(r, arrivals)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(arrivals)) {
		if _, recorded := k.names[path]; !recorded && replaced != nil {
			// If something is there, the folder is not empty and the rename will fail.
			step := &Change{keeper: k, settings: c.settings}
			step.holdAt(path, false)
			step.end()
		}
		c.point(path, arrivals[path])
	}
	if err := k.flush(); err != nil {
		c.lose(m.From, err)
	}
	return c
}

type route struct{ from, to string }

// follow notes where a file goes, and all that is beneath it. It locks for one entry at a time,
// so that a large folder holds up nobody else.
func (c *Change) follow(r route, arrivals map[string]*tracked) {
	k := c.keeper
	step := &Change{keeper: k, settings: c.settings}
	k.mu.Lock()
	h := step.holdAt(r.from, false)
	f := step.arriving(h, r)
	if _, taken := arrivals[r.from]; !taken {
		arrivals[r.from] = nil
	}
	arrivals[r.to] = f
	isDir := f != nil && f.left.isDir()
	k.mu.Unlock()
	// Undo finds a file by the names that it has been told of, and moves it only within the root's filesystem.
	if h != nil && (c.covered(r.to) == "" || h.id.Dev != k.tree.Device()) {
		step.keep(r.from, h, false)
	}
	k.mu.Lock()
	step.end()
	k.mu.Unlock()
	if c.loss == nil {
		c.loss = step.loss
	}
	if !isDir || c.covered(r.from) == "" && c.covered(r.to) == "" {
		return
	}
	var names []string
	err := k.tree.ReadDir(r.from, func(e vfs.Entry) bool {
		names = append(names, e.Name)
		return true
	})
	if err != nil {
		c.lose(r.from, fmt.Errorf("it cannot be listed: %w", err))
	}
	for _, name := range names {
		c.follow(route{vfs.Join(r.from, name), vfs.Join(r.to, name)}, arrivals)
	}
}

// end is Done for a step that has changed nothing, and leaves its facts to be written with the rest. It needs mu.
func (c *Change) end() {
	for _, h := range c.holds {
		h.busy--
		h.ref.Close()
	}
}
