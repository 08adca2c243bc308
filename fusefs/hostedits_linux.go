package fusefs

import (
	"errors"
	"maps"
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// followHost keeps the kernel's caches true to the tree, until the watcher stops.
//
// An event does not say who made the change. Attributes are simply dropped, which
// costs no more than checking them. A name is dropped only if the table is wrong
// about it, since that takes the folder's lock and unsettles whoever works beneath it.
func (fs *filesystem) followHost() {
	for events := fs.watches.watcher.Next(); events != nil; events = fs.watches.watcher.Next() {
		b := batch{filesystem: fs, names: map[*node][]string{}, linked: map[vfs.FileID]bool{}}
		for _, e := range events {
			for _, dir := range fs.watches.concerned(e) {
				dir.folder.events.Add(1)
				b.take(dir, e)
			}
		}
		for dir, names := range b.names {
			b.reconcile(dir, names)
			fs.kernel.dropContent(dir.id)
		}
		for _, n := range fs.nodes.namesOf(b.linked) {
			fs.expire(n)
		}
	}
}

// batch is the work that one lot of events makes.
type batch struct {
	*filesystem
	// names holds each folder whose listing has changed, with the names to check in it.
	names map[*node][]string
	// linked are files that have gained a link, of which their other names hear nothing.
	linked map[vfs.FileID]bool
}

func (b *batch) take(dir *node, e vfs.Event) {
	switch n := b.nodes.child(dir, e.Name); {
	case e.What >= vfs.Unwatched:
		b.check(dir, b.rewatch(dir)...)
	case e.Name == "":
		b.kernel.dropAttrs(dir.id)
	case e.What == vfs.Modified:
		if n != nil {
			b.nodes.distrust(n) // a write through a mapping may leave the times as they were
			b.dropAttrsOf(dir, e.Name, n)
		}
	case e.What == vfs.Removed && n == nil:
		b.check(dir)
	case e.What == vfs.Created && b.nodes.wasMade(n):
		b.check(dir)
		b.dropAttrsOf(dir, e.Name, n)
	default:
		b.check(dir, e.Name)
	}
}

func (b *batch) check(dir *node, names ...string) { b.names[dir] = append(b.names[dir], names...) }

// dropAttrsOf falls back on the name where the kernel has been told of the node
// but has yet to take it in: dropping the name waits for that.
func (b *batch) dropAttrsOf(dir *node, name string, n *node) {
	if !b.expire(n) {
		b.kernel.dropName(dir.id, name)
	}
}

// rewatch is for a folder whose events may have been missed. It gives every name
// that is there, or was. If the folder cannot be watched again, it is given up.
func (b *batch) rewatch(dir *node) (names []string) {
	status := b.on(dir.id, func(_ *node, o vfs.NodeRef) (err error) {
		if b.lookIn(dir, o).folder == nil {
			return syscall.ESTALE
		}
		names, err = b.backend.Names(o.Path)
		return err
	})
	b.nodes.mu.Lock()
	names = slices.AppendSeq(names, maps.Keys(dir.folder.children))
	parent, name, known := dir.parent, dir.name, !dir.gone
	b.nodes.mu.Unlock()
	if !status.Ok() && known && parent != nil {
		b.kernel.dropName(parent.id, name)
	}
	return names
}

// reconcile drops what the kernel has wrong about some names in a folder.
func (b *batch) reconcile(dir *node, names []string) {
	for _, name := range names {
		var n *node
		wrong := false
		b.in(dir.id, name, func(_ *node, at vfs.ChildRef) error {
			n = b.nodes.child(dir, name)
			attr, err := b.backend.Peek(at)
			if n == nil {
				wrong = !errors.Is(err, syscall.ENOENT) && err != syscall.ESTALE
			} else if wrong = err != nil || !b.nodes.is(n, &attr); wrong && !b.nodes.absent(dir, name, n) {
				n = nil // it has been replaced meanwhile
			}
			if b.nodes.aliased(&attr) {
				b.linked[attr.FileID] = true
			}
			return nil
		})
		if wrong && (n == nil || n.kind == syscall.S_IFLNK) {
			// The mount may be putting a folder there at this moment, and a working directory in it must survive.
			b.kernel.expireName(dir.id, name)
		} else if wrong {
			b.kernel.dropName(dir.id, name)
		}
		if n != nil {
			b.nodes.distrust(n)
			b.dropAttrsOf(dir, name, n)
		}
	}
}

func (t *nodeTable) child(dir *node, name string) *node {
	t.mu.Lock()
	defer t.mu.Unlock()
	return dir.folder.children[name]
}

// wasMade is true once for a node that the mount created, which spares a look at it.
func (t *nodeTable) wasMade(n *node) (made bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n != nil {
		made, n.made = n.made, false
	}
	return made
}

func (t *nodeTable) is(n *node, attr *vfs.Attr) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return n.is(attr)
}

func (t *nodeTable) namesOf(files map[vfs.FileID]bool) (nodes []*node) {
	if len(files) == 0 {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, n := range t.byID {
		if files[n.file] {
			nodes = append(nodes, n)
		}
	}
	return nodes
}
