package fusefs

import (
	"maps"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// node is a name that the kernel knows. id, file, kind and folder never change.
// nodeTable.mu guards the other fields, except mappable.
type node struct {
	id        uint64
	file      vfs.FileID
	folder    *folder // nil unless the node is a directory
	parent    *node
	openState *openState // set while the file is open
	// name is the last path component. Once the node is gone it is the whole last path, by which operations are authorized.
	name string
	// attrStamp is the state of the file whose attributes the kernel has, and contentStamp the state whose content it has.
	attrStamp, contentStamp stamp
	pins                    int32  // on this node and beneath it
	lookups                 uint32 // may wrap, since only the kernel's last FORGET matters
	kind                    uint16
	gone                    bool // the node has lost its name
	claimed                 bool
	// attrsCached says that the kernel has been allowed to cache the attributes since they were last invalidated.
	attrsCached bool
	// createPending says that the mount created the file, and the watcher has yet to report that.
	createPending bool
	// unbacked says that the watcher has reported no entry of this name since the backend called it [vfs.Attr.Unbacked].
	unbacked bool
	// mappable says that a mapping of the backing file may remain, which later
	// handles must share. openState.mu guards it.
	mappable bool
}

// folder is the extra state of a directory's node. nodeTable.mu guards the fields that are not atomic.
type folder struct {
	children map[string]*node
	listing  *listing // kept while the kernel has read only part of it
	// negativePins counts pins on names that have no node, and claims counts the claims on any name here.
	// A name without a node cannot be locked by itself, so the two exclude each other across the directory.
	negativePins, claims int32
	watch                atomic.Int32  // the watch's id, notTried or unwatchable; written under watchTable.mu
	events               atomic.Uint32 // how many of the directory's events have been handled
}

type nodeTable struct {
	mu sync.Mutex // guards the fields below, and the nodes
	// changed is signalled when a claim ends, or a pin that a claim waits for is released.
	changed sync.Cond
	byID    map[uint64]*node
	peak    int // byID's greatest size since it was built
	lastID  uint64
	// unlinked holds the last state of nodes that were removed through the mount, which a process may still have open.
	unlinked map[*node]vfs.Unlinked
	// unlinkedAliases counts, for each file that had another hard link, the unlinked nodes through which it can still be written.
	unlinkedAliases map[vfs.FileID]int
	// openNodes counts each file's nodes that are open. A name gets a second node if a reload hides it and another reveals it.
	openNodes map[vfs.FileID]int
}

func newNodeTable(root *vfs.Attr) *nodeTable {
	t := &nodeTable{
		byID:            map[uint64]*node{},
		lastID:          fuse.FUSE_ROOT_ID,
		unlinked:        map[*node]vfs.Unlinked{},
		unlinkedAliases: map[vfs.FileID]int{},
		openNodes:       map[vfs.FileID]int{},
	}
	t.changed.L = &t.mu
	t.byID[t.lastID] = &node{id: t.lastID, file: root.FileID, kind: syscall.S_IFDIR, folder: &folder{}, name: ".", lookups: 1}
	return t
}

// ref describes n to the backend. The caller holds nodeTable.mu.
func (n *node) ref() vfs.NodeRef {
	// Measure the path first, up to a child of the root or to a node that is gone, whose name is a whole path.
	size := len(n.name)
	top := n
	for !top.gone && top.parent != nil && top.parent.parent != nil {
		top = top.parent
		size += 1 + len(top.name)
	}
	o := vfs.NodeRef{Path: n.name, FileID: n.file, Kind: uint32(n.kind), Node: n.id, Gone: top.gone}
	if top == n {
		return o
	}
	// Fill the path in from its end.
	path := make([]byte, size)
	for at := n; ; at = at.parent {
		size -= len(at.name)
		copy(path[size:], at.name)
		if at == top {
			break
		}
		size--
		path[size] = '/'
	}
	o.Path = string(path)
	return o
}

// addLookup returns the node for name, creating it if needed, and counts one lookup. The kernel is about to be given attr.
func (t *nodeTable) addLookup(dir *node, name string, attr *vfs.Attr) *node {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := dir.folder.children[name]
	if n != nil && !n.is(attr) {
		n.detach()
		n = nil
	}
	if n == nil {
		t.lastID++
		n = &node{id: t.lastID, file: attr.FileID, kind: uint16(attr.Kind()), unbacked: attr.Unbacked}
		switch attr.Kind() {
		case syscall.S_IFDIR:
			n.folder = &folder{}
		case syscall.S_IFLNK:
			n.contentStamp = stampOf(attr)
		}
		n.attach(dir, name)
		t.byID[n.id] = n
		t.peak = max(t.peak, len(t.byID))
	}
	n.lookups++
	n.attrStamp = stampOf(attr)
	return n
}

// addUnnamed returns a new node for a file that was made in dir without a name, and counts one lookup.
func (t *nodeTable) addUnnamed(dir *node, attr *vfs.Attr) *node {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := t.addGone(dir, unnamed, attr.Kind())
	n.file = attr.FileID
	n.lookups = 1
	t.unlinked[n] = vfs.Unlinked{Attr: *attr}
	return n
}

// recordFirstLink notes that a file which had no name has been given one. If n is that file's node, it can now change behind the new name's.
func (t *nodeTable) recordFirstLink(n *node) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if state, isUnlinked := t.unlinked[n]; isUnlinked && state.Nlink == 0 {
		state.Nlink = 1
		t.unlinked[n] = state
		t.unlinkedAliases[n.file]++
	}
}

// addGone adds a node that has no name from the start. Its file is one that does not exist. The caller holds t.mu.
func (t *nodeTable) addGone(dir *node, lastName string, fileType uint32) *node {
	t.lastID++
	path := vfs.Join(dir.ref().Path, lastName)
	n := &node{id: t.lastID, file: vfs.FileID{Ino: t.lastID}, kind: uint16(fileType), parent: dir, name: path, gone: true}
	if fileType == syscall.S_IFDIR {
		n.folder = &folder{}
	}
	t.byID[n.id] = n
	return n
}

// recordAttrs notes that the kernel is about to be given attr.
func (t *nodeTable) recordAttrs(n *node, attr *vfs.Attr) {
	t.mu.Lock()
	defer t.mu.Unlock()
	n.attrStamp = stampOf(attr)
}

// is reports whether attr describes the node's file. The caller holds nodeTable.mu.
func (n *node) is(attr *vfs.Attr) bool {
	if n.file != attr.FileID || uint32(n.kind) != attr.Kind() {
		return false
	}
	// A new symlink often gets the inode number of the one that it replaces, whose target the kernel has cached.
	return n.kind != syscall.S_IFLNK || n.contentStamp == stampOf(attr)
}

func (n *node) attach(dir *node, name string) {
	if dir.folder.children == nil {
		dir.folder.children = map[string]*node{}
	}
	n.parent = dir
	n.name = name
	dir.folder.children[name] = n
}

func (n *node) leaveParent() {
	siblings := n.parent.folder
	delete(siblings.children, n.name)
	if len(siblings.children) == 0 {
		siblings.children = nil // a map never shrinks
	}
}

// detach removes n from its directory and marks it gone. n keeps its parent, because pins
// are released along the chain of parents. The caller holds nodeTable.mu.
func (n *node) detach() {
	path := n.ref().Path
	n.leaveParent()
	n.name = path
	n.gone = true
}

// detachIfCurrent detaches n if it is still the node for name, and reports whether it was. n may be nil.
// Get n before checking the backing directory, because the mount may create the name again at any moment.
func (t *nodeTable) detachIfCurrent(dir *node, name string, n *node) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n == nil || dir.folder.children[name] != n {
		return false
	}
	n.detach()
	return true
}

// dropUnlinked discards the state of an unlinked node that the kernel has forgotten. The caller holds t.mu.
func (t *nodeTable) dropUnlinked(n *node) {
	if t.unlinked[n].Nlink > 0 {
		t.unlinkedAliases[n.file]--
		if t.unlinkedAliases[n.file] == 0 {
			delete(t.unlinkedAliases, n.file)
		}
	}
	delete(t.unlinked, n)
}

func (t *nodeTable) unlinkedState(n *node) (vfs.Unlinked, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r, ok := t.unlinked[n]
	return r, ok
}

// forget subtracts lookups from a node's count, and deletes the node and its ancestors as they become unused.
// It returns the deleted directories. shrunk says that the table was rebuilt, because most of its nodes have gone.
func (t *nodeTable) forget(id, lookups uint64) (folders []*node, shrunk bool) {
	var toClose []vfs.Unlinked
	// The last close deletes the file, which can be slow, so close after unlocking.
	defer func() {
		for _, r := range toClose {
			r.Close()
		}
	}()
	t.mu.Lock()
	defer t.mu.Unlock()
	n := t.byID[id]
	if n == nil || n.parent == nil {
		return nil, false
	}
	n.lookups -= uint32(lookups)
	for t.byID[n.id] == n && n.unused() {
		delete(t.byID, n.id)
		if n.folder != nil {
			folders = append(folders, n)
		}
		if n.gone {
			toClose = append(toClose, t.unlinked[n])
			t.dropUnlinked(n)
		} else {
			n.leaveParent()
		}
		n = n.parent
	}
	shrunk = t.peak > 1024 && len(t.byID) < t.peak/4
	if shrunk {
		t.byID = maps.Collect(maps.All(t.byID)) // a map never shrinks by itself
		t.peak = len(t.byID)
	}
	return folders, shrunk
}

// unused reports whether n can be deleted. A directory must outlive its children, whose paths
// run through it. The caller holds nodeTable.mu.
func (n *node) unused() bool {
	return n.lookups == 0 && (n.folder == nil || n.folder.children == nil)
}

// dropListings discards the listings kept for n and the directories beneath it, and
// appends their ids to ids. The caller holds nodeTable.mu.
func (n *node) dropListings(ids []uint64) []uint64 {
	if n.folder == nil {
		return ids
	}
	n.folder.dropListing()
	for _, child := range n.folder.children {
		ids = child.dropListings(ids)
	}
	return append(ids, n.id)
}
