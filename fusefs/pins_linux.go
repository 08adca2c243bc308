package fusefs

import (
	"cmp"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// pin keeps the path of node n from changing through the mount, and that of its
// entry of this name if it has one, until pinned is unpinned.
func (t *nodeTable) pin(id uint64, name string) (pinned, n *node, o vfs.NodeRef, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n = t.byID[id]; n == nil {
		return nil, nil, o, syscall.ESTALE
	}
	for {
		if pinned = n; name != "" {
			pinned = cmp.Or(n.folder.children[name], n)
		}
		if blind := name != "" && pinned == n; !pinned.underClaim() && (!blind || n.folder.claims == 0) {
			if blind {
				n.folder.blindPins++
			}
			t.addPins(pinned, 1)
			return pinned, n, n.object(), nil
		}
		t.settled.Wait()
	}
}

// unpin undoes pin. blind says that it was of a name which had no node.
func (t *nodeTable) unpin(n *node, blind bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if blind {
		if n.folder.blindPins--; n.folder.claims > 0 {
			t.settled.Broadcast()
		}
	}
	t.addPins(n, -1)
}

func (t *nodeTable) addPins(n *node, delta int32) {
	for ; n != nil; n = n.parent {
		if n.pins += delta; n.claimed && n.pins == 0 {
			t.settled.Broadcast()
		}
	}
}

func (n *node) underClaim() bool {
	for ; n != nil; n = n.parent {
		if n.claimed {
			return true
		}
	}
	return false
}

// place is one of the nodes that an operation works on. With a name it is that
// entry of the node, which the operation is about to move or remove.
type place struct {
	id   uint64
	name string
	// The rest is filled in by claim. entry is nil if the kernel knows of none.
	node, entry *node
	vfs.NodeRef
}

func (p *place) at() vfs.ChildRef { return p.Child(p.name) }

// claim pins each place's node, all at once, and waits until nothing else works
// on or beneath their entries. It holds nothing while it waits for an earlier
// claim, and then waits only for earlier pins, so claims cannot deadlock.
func (t *nodeTable) claim(places ...*place) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for {
		free, err := t.locate(places)
		if err != nil {
			return err
		} else if free {
			break
		}
		t.settled.Wait()
	}
	for _, p := range places {
		if t.addPins(p.node, 1); p.name != "" {
			p.node.folder.claims++
		}
		if p.entry != nil {
			p.entry.claimed = true
		}
	}
	for _, p := range places {
		for p.entry != nil && p.entry.pins > 0 || p.name != "" && p.node.folder.blindPins > 0 {
			t.settled.Wait()
		}
	}
	return nil
}

func (t *nodeTable) locate(places []*place) (free bool, err error) {
	free = true
	for _, p := range places {
		if p.node = t.byID[p.id]; p.node == nil {
			return false, syscall.ESTALE
		}
		if p.NodeRef = p.node.object(); p.name != "" {
			if p.Gone {
				return false, errGoneFolder
			}
			p.entry = p.node.folder.children[p.name]
		}
		free = free && !p.node.underClaim() && (p.entry == nil || !p.entry.claimed)
	}
	return free, nil
}

func (t *nodeTable) release(places ...*place) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range places {
		if t.addPins(p.node, -1); p.name != "" {
			p.node.folder.claims--
		}
		if p.entry != nil {
			p.entry.claimed = false
		}
	}
	t.settled.Broadcast()
}

// attached gives a claimed place's entry, unless it has been forgotten or detached meanwhile.
func (p *place) attached() *node {
	if p.entry != nil && p.node.folder.children[p.name] == p.entry {
		return p.entry
	}
	return nil
}

// removed notes that a claimed entry has lost its name.
func (t *nodeTable) removed(p *place, r vfs.Unlinked) {
	t.mu.Lock()
	n := p.attached()
	if n != nil {
		n.detach()
		if r.Nlink--; r.IsDir() {
			r.Nlink = 0
		}
		if r.File != nil {
			r.File.Bind(n.id)
		}
		if t.remains[n] = r; r.Nlink > 0 {
			t.formerNames[n.file]++
		}
	}
	t.mu.Unlock()
	if n == nil {
		r.Close()
	}
}

// swap gives two claimed entries each other's names. If their treatment has
// changed, it gives the folders whose listings no longer hold.
func (t *nodeTable) swap(a, b *place, retreated bool) (folders []uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	moving := [2]*node{a.attached(), b.attached()}
	for _, n := range moving {
		if n != nil {
			n.leaveParent()
		}
	}
	for i, to := range [2]*place{b, a} {
		if n := moving[i]; n != nil {
			if stale := to.node.folder.children[to.name]; stale != nil {
				stale.detach()
			}
			n.attach(to.node, to.name)
			if retreated {
				folders = n.dropListings(folders)
			}
		}
	}
	return folders
}
