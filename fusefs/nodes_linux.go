package fusefs

import (
	"maps"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// node is a name that the kernel knows. id, file, kind and folder never change;
// nodeTable.mu guards the rest.
type node struct {
	id      uint64
	file    vfs.FileID
	folder  *folder // nil unless it is one
	parent  *node
	opening *opening // set while the file is open
	// name is the whole last path once the node is gone: that is what it is judged by.
	name string
	// shown is the state whose attributes the kernel has, and cached the one whose content.
	shown, cached stamp
	pins          int32
	lookups       uint32 // wraps, as only the kernel's last FORGET matters
	kind          uint16
	gone, claimed bool
	// trusted says that the kernel has been allowed to cache its attributes since they were last dropped.
	trusted bool
	// made says that the mount created it, and the watcher has yet to hear of that.
	made bool
	// mappable says that a mapping of the backing file may remain, which later
	// handles must share. opening.mu guards it.
	mappable bool
}

type folder struct {
	children map[string]*node
	listing  *listing // held while the kernel is part of the way through it
	// A name that has no node cannot be pinned or claimed by itself, so such pins and all claims in one folder take turns.
	blindPins, claims int32
	watch             atomic.Int32
	events            atomic.Uint32 // how many of its events have been acted on
}

type nodeTable struct {
	mu sync.Mutex
	// settled is signalled when a claim ends, or a claimed node loses its last pin.
	settled sync.Cond
	byID    map[uint64]*node
	peak    int // byID's greatest size since it was built
	lastID  uint64
	// remains are for the nodes removed through the mount, which a process may still hold.
	remains map[*node]vfs.Unlinked
	// formerNames counts those of them whose file had another name, and can still be written through them.
	formerNames map[vfs.FileID]int
}

func newNodeTable(root *vfs.Attr) *nodeTable {
	t := &nodeTable{byID: map[uint64]*node{}, remains: map[*node]vfs.Unlinked{}, formerNames: map[vfs.FileID]int{}, lastID: fuse.FUSE_ROOT_ID}
	t.settled.L = &t.mu
	t.byID[t.lastID] = &node{id: t.lastID, file: root.FileID, kind: syscall.S_IFDIR, folder: &folder{}, name: ".", lookups: 1}
	return t
}

// object describes n. The caller holds mu.
func (n *node) object() vfs.NodeRef {
	size, top := len(n.name), n
	for ; !top.gone && top.parent != nil && top.parent.parent != nil; top = top.parent {
		size += 1 + len(top.parent.name)
	}
	o := vfs.NodeRef{Path: n.name, FileID: n.file, Kind: uint32(n.kind), Node: n.id, Gone: top.gone}
	if top != n {
		path := make([]byte, size)
		for at := n; ; at = at.parent {
			size -= len(at.name)
			if copy(path[size:], at.name); at == top {
				break
			}
			size--
			path[size] = '/'
		}
		o.Path = string(path)
	}
	return o
}

// remember counts one more lookup of name by the kernel, which is about to be given attr.
func (t *nodeTable) remember(dir *node, name string, attr *vfs.Attr) *node {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := dir.folder.children[name]
	if n != nil && !n.is(attr) {
		n.detach()
		n = nil
	}
	if n == nil {
		t.lastID++
		n = &node{id: t.lastID, file: attr.FileID, kind: uint16(attr.Kind())}
		switch attr.Kind() {
		case syscall.S_IFDIR:
			n.folder = &folder{}
		case syscall.S_IFLNK:
			n.cached = stampOf(attr)
		}
		n.attach(dir, name)
		t.byID[n.id] = n
		t.peak = max(t.peak, len(t.byID))
	}
	n.lookups++
	n.shown = stampOf(attr)
	return n
}

// show notes that the kernel is about to be given attr.
func (t *nodeTable) show(n *node, attr *vfs.Attr) {
	t.mu.Lock()
	defer t.mu.Unlock()
	n.shown = stampOf(attr)
}

// is reports whether attr describes the node's file. A new symlink often gets
// the inode number of the one it replaces, and the kernel has cached the target.
func (n *node) is(attr *vfs.Attr) bool {
	return n.file == attr.FileID && uint32(n.kind) == attr.Kind() && (n.kind != syscall.S_IFLNK || n.cached == stampOf(attr))
}

func (n *node) attach(dir *node, name string) {
	if dir.folder.children == nil {
		dir.folder.children = map[string]*node{}
	}
	n.parent, n.name = dir, name
	dir.folder.children[name] = n
}

func (n *node) leaveParent() {
	siblings := n.parent.folder
	if delete(siblings.children, n.name); len(siblings.children) == 0 {
		siblings.children = nil // a map never shrinks
	}
}

// detach takes n's name away. It keeps its parent, since pins are undone along that chain.
func (n *node) detach() {
	path := n.object().Path
	n.leaveParent()
	n.name, n.gone = path, true
}

// absent notes that the host has removed a name, and reports whether that had the node n. The node
// must be taken before the tree is looked at, since the mount may make the name anew at any moment.
func (t *nodeTable) absent(dir *node, name string, n *node) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n == nil || dir.folder.children[name] != n {
		return false
	}
	n.detach()
	return true
}

// dropRemains is for a removed node that the kernel has forgotten. The caller holds mu.
func (t *nodeTable) dropRemains(n *node) {
	if t.remains[n].Nlink > 0 {
		if t.formerNames[n.file]--; t.formerNames[n.file] == 0 {
			delete(t.formerNames, n.file)
		}
	}
	delete(t.remains, n)
}

func (t *nodeTable) remainsOf(n *node) (vfs.Unlinked, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r, ok := t.remains[n]
	return r, ok
}

// forget gives the folders that are now unknown. shrunk says that most of the table has gone.
func (t *nodeTable) forget(id, lookups uint64) (folders []*node, shrunk bool) {
	var left []vfs.Unlinked
	defer func() {
		for _, r := range left {
			r.Close() // the last close deletes the file, so no lock is held
		}
	}()
	t.mu.Lock()
	defer t.mu.Unlock()
	n := t.byID[id]
	if n == nil || n.parent == nil {
		return nil, false
	}
	n.lookups -= uint32(lookups)
	// A folder outlives its children, whose paths run through it.
	for ; t.byID[n.id] == n && n.lookups == 0 && (n.folder == nil || n.folder.children == nil); n = n.parent {
		if delete(t.byID, n.id); n.folder != nil {
			folders = append(folders, n)
		}
		if n.gone {
			left = append(left, t.remains[n])
			t.dropRemains(n)
		} else {
			n.leaveParent()
		}
	}
	if shrunk = t.peak > 1024 && len(t.byID) < t.peak/4; shrunk {
		t.byID, t.peak = maps.Collect(maps.All(t.byID)), len(t.byID)
	}
	return folders, shrunk
}

// dropListings drops the listings held for n and the folders beneath it, and
// appends their ids. The caller holds mu.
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
