package fusefs

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// watchHost invalidates the kernel's caches as the backing directory changes, until the watcher stops.
//
// An event does not say whether the host or the mount made the change. Attributes are always invalidated,
// which costs no more than checking them. A name is invalidated only if the node table is wrong about it,
// because that takes the directory's lock and disturbs processes that work beneath the name.
func (fs *filesystem) watchHost() {
	for events := fs.watches.watcher.Next(); events != nil; events = fs.watches.watcher.Next() {
		b := batch{filesystem: fs, names: map[*node][]string{}, linked: map[vfs.FileID]bool{}}
		for _, e := range events {
			if e.What == vfs.Rerouted {
				b.checkPath(e.Name)
				continue
			}
			for _, dir := range fs.watches.affectedDirs(e) {
				dir.folder.events.Add(1)
				b.noteHostChange(dir, e)
				b.addEvent(dir, e)
			}
		}
		for dir, names := range b.names {
			b.reconcile(dir, slices.Compact(slices.Sorted(slices.Values(names))))
			fs.kernel.dropContent(dir.id)
		}
		for _, n := range fs.nodes.nodesOf(b.linked) {
			fs.expireAttrs(n)
		}
		b.queueHostChanges()
		fs.own.endBatch()
	}
}

// batch collects the invalidations for the events of one read from the watcher. One goroutine uses it.
type batch struct {
	*filesystem
	// names holds each directory whose listing has changed, with the names to check in it.
	names map[*node][]string
	// linked holds files that may have gained a hard link. Their other names get no event.
	linked map[vfs.FileID]bool
	// changes are those to raise events for.
	changes []hostChange
}

// addEvent handles one event in dir. It invalidates attributes at once, and queues names to be checked.
func (b *batch) addEvent(dir *node, e vfs.Event) {
	n := b.nodes.child(dir, e.Name)
	switch {
	case e.What >= vfs.Unwatched:
		b.check(dir, b.rewatch(dir)...)
	case e.Name == "":
		b.kernel.dropAttrs(dir.id)
	case e.What == vfs.Modified:
		if n != nil {
			b.nodes.markContentStale(n) // a write through a mapping may leave the times as they were
			b.dropAttrsOf(dir, e.Name, n)
		}
	case e.What == vfs.Removed && n == nil:
		b.check(dir)
	case e.What == vfs.Created && b.nodes.takeCreatePending(n):
		b.check(dir)
		b.dropAttrsOf(dir, e.Name, n)
	default:
		b.check(dir, e.Name)
	}
}

// check marks dir's listing as changed, and queues names for reconcile.
func (b *batch) check(dir *node, names ...string) { b.names[dir] = append(b.names[dir], names...) }

// checkPath queues each name along a path, as far as the kernel knows the directories.
func (b *batch) checkPath(path string) {
	b.nodes.mu.Lock()
	defer b.nodes.mu.Unlock()
	dir := b.nodes.byID[fuse.FUSE_ROOT_ID]
	for name := range strings.SplitSeq(path, "/") {
		if dir == nil || dir.folder == nil {
			return
		}
		dir.folder.events.Add(1)
		b.check(dir, name)
		dir = dir.folder.children[name]
	}
}

// dropAttrsOf invalidates n's attributes. If the kernel has yet to process the reply that introduced n,
// it invalidates the name instead, which waits for the kernel to do so.
func (b *batch) dropAttrsOf(dir *node, name string, n *node) {
	switch {
	case b.expireAttrs(n):
	case n.kind == syscall.S_IFDIR:
		b.kernel.expireName(dir.id, name) // dropping it would cut off a working directory in there
	default:
		b.kernel.dropName(dir.id, name)
	}
}

// rewatch watches a directory again after its events may have been missed. It returns the names that are in the
// directory now, and those that have nodes. If the directory cannot be watched or listed, its own name is invalidated.
func (b *batch) rewatch(dir *node) (names []string) {
	status := b.withNode(dir.id, func(_ *node, o vfs.NodeRef) (err error) {
		if !b.dirToken(dir, o).watched() {
			return syscall.ESTALE
		}
		names, err = b.backend.Names(o.Path)
		return err
	})
	b.nodes.mu.Lock()
	names = slices.AppendSeq(names, maps.Keys(dir.folder.children))
	parent := dir.parent
	name := dir.name
	attached := !dir.gone && parent != nil
	b.nodes.mu.Unlock()
	if !status.Ok() && attached {
		b.kernel.dropName(parent.id, name)
	}
	return names
}

// reconcile compares some names in dir with the backing directory. It invalidates
// the names that are stale, and the attributes of all that have a node.
func (b *batch) reconcile(dir *node, names []string) {
	for _, name := range names {
		n, stale := b.compareName(dir, name)
		switch {
		case stale && (n == nil || n.kind == syscall.S_IFLNK):
			// The mount may be creating a directory of this name right now.
			// Only expire the name, so that a working directory in there stays valid.
			b.kernel.expireName(dir.id, name)
		case stale:
			b.kernel.dropName(dir.id, name)
		}
		if n != nil {
			b.nodes.markContentStale(n)
			b.dropAttrsOf(dir, name, n)
		}
	}
}

// compareName returns the node for name, if any, and whether the kernel's entry may be stale. It detaches a stale node.
func (b *batch) compareName(dir *node, name string) (n *node, stale bool) {
	b.withChild(dir.id, name, func(_ *node, at vfs.ChildRef) error {
		n = b.nodes.child(dir, name)
		attr, err := b.backend.Peek(at)
		if n == nil {
			stale = !errors.Is(err, syscall.ENOENT) && err != syscall.ESTALE
		} else {
			stale = err != nil || !b.nodes.is(n, &attr)
			if stale && !b.nodes.detachIfCurrent(dir, name, n) {
				n = nil // another node has taken the name meanwhile
			}
		}
		if b.nodes.aliased(&attr) {
			b.linked[attr.FileID] = true
		}
		return nil
	})
	return n, stale
}

func (t *nodeTable) child(dir *node, name string) *node {
	t.mu.Lock()
	defer t.mu.Unlock()
	return dir.folder.children[name]
}

// takeCreatePending returns and clears n.createPending. n may be nil.
// The event for a file that the mount itself created needs no stat.
func (t *nodeTable) takeCreatePending(n *node) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n == nil {
		return false
	}
	pending := n.createPending
	n.createPending = false
	return pending
}

func (t *nodeTable) is(n *node, attr *vfs.Attr) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return n.is(attr)
}

// nodesOf returns every node that refers to one of the files.
func (t *nodeTable) nodesOf(files map[vfs.FileID]bool) (nodes []*node) {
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
