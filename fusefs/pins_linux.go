package fusefs

import (
	"cmp"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// pin keeps the path of node id from changing through the mount, and returns the node as n.
// If name is not empty, it pins that entry of n too. Pass the same name and the returned pinned to unpin.
func (t *nodeTable) pin(id uint64, name string) (pinned, n *node, o vfs.NodeRef, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	n = t.byID[id]
	if n == nil {
		return nil, nil, o, syscall.ESTALE
	}
	for {
		pinned = n
		if name != "" {
			pinned = cmp.Or(n.folder.children[name], n)
		}
		negative := name != "" && pinned == n
		blocked := pinned.underClaim() || negative && n.folder.claims != 0
		if !blocked {
			if negative {
				n.folder.negativePins++
			}
			t.addPins(pinned, 1)
			return pinned, n, n.ref(), nil
		}
		t.changed.Wait()
	}
}

// unpin undoes pin. It takes the nodes that pin returned, and the name that pin was given.
func (t *nodeTable) unpin(pinned, n *node, name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	negative := name != "" && pinned == n
	if negative {
		n.folder.negativePins--
		if n.folder.claims > 0 {
			t.changed.Broadcast()
		}
	}
	t.addPins(pinned, -1)
}

// addPins adds delta to the pins of n and its ancestors. The caller holds t.mu.
func (t *nodeTable) addPins(n *node, delta int32) {
	for ; n != nil; n = n.parent {
		n.pins += delta
		if n.claimed && n.pins == 0 {
			t.changed.Broadcast()
		}
	}
}

// underClaim reports whether n or an ancestor is claimed. The caller holds nodeTable.mu.
func (n *node) underClaim() bool {
	for ; n != nil; n = n.parent {
		if n.claimed {
			return true
		}
	}
	return false
}

// lockTarget is a node that an operation pins. If name is set, the operation also
// claims that entry of the node, which it is about to create, move or remove.
type lockTarget struct {
	id   uint64
	name string
	// The rest is filled in by claim. entry is nil if the kernel knows of none.
	node, entry *node
	vfs.NodeRef
}

func (p *lockTarget) at() vfs.ChildRef { return p.Child(p.name) }

// claim pins each target's node, all at once, and waits until nothing else works
// on or beneath their entries. It holds nothing while it waits for an earlier
// claim, and then waits only for earlier pins, so claims cannot deadlock.
func (t *nodeTable) claim(targets ...*lockTarget) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for {
		free, err := t.locate(targets)
		if err != nil {
			return err
		}
		if free {
			break
		}
		t.changed.Wait()
	}
	for _, p := range targets {
		t.addPins(p.node, 1)
		if p.name != "" {
			p.node.folder.claims++
		}
		if p.entry != nil {
			p.entry.claimed = true
		}
	}
	for _, p := range targets {
		for p.entryPinned() {
			t.changed.Wait()
		}
	}
	return nil
}

// entryPinned reports whether another operation may be using the target's entry. The caller holds nodeTable.mu.
func (p *lockTarget) entryPinned() bool {
	if p.entry != nil && p.entry.pins > 0 {
		return true
	}
	return p.name != "" && p.node.folder.negativePins > 0
}

// locate fills in the targets, and reports whether all are free of other claims. The caller holds t.mu.
func (t *nodeTable) locate(targets []*lockTarget) (free bool, err error) {
	free = true
	for _, p := range targets {
		p.node = t.byID[p.id]
		if p.node == nil {
			return false, syscall.ESTALE
		}
		p.NodeRef = p.node.ref()
		if p.name != "" {
			if p.Gone {
				return false, errGoneFolder
			}
			p.entry = p.node.folder.children[p.name]
		}
		entryClaimed := p.entry != nil && p.entry.claimed
		if entryClaimed || p.node.underClaim() {
			free = false
		}
	}
	return free, nil
}

// release undoes claim.
func (t *nodeTable) release(targets ...*lockTarget) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range targets {
		t.addPins(p.node, -1)
		if p.name != "" {
			p.node.folder.claims--
		}
		if p.entry != nil {
			p.entry.claimed = false
		}
	}
	t.changed.Broadcast()
}

// attached returns a claimed target's entry, or nil if that has been forgotten or detached meanwhile. The caller holds nodeTable.mu.
func (p *lockTarget) attached() *node {
	if p.entry != nil && p.node.folder.children[p.name] == p.entry {
		return p.entry
	}
	return nil
}

// recordUnlink detaches a claimed entry that has been removed, and takes ownership of r.
func (t *nodeTable) recordUnlink(p *lockTarget, r vfs.Unlinked) {
	t.mu.Lock()
	n := p.attached()
	if n != nil {
		n.detach()
		r.Nlink--
		if r.IsDir() {
			r.Nlink = 0
		}
		if r.File != nil {
			r.File.Bind(n.id)
		}
		t.unlinked[n] = r
		if r.Nlink > 0 {
			t.unlinkedAliases[n.file]++
		}
	}
	t.mu.Unlock()
	if n == nil {
		r.Close()
	}
}

// swap gives two claimed entries each other's names. If the policy treats them differently
// under the new names, it returns the directories whose cached listings are stale.
func (t *nodeTable) swap(a, b *lockTarget, policyChanged bool) (folders []uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	moving := [2]*node{a.attached(), b.attached()}
	for _, n := range moving {
		if n != nil {
			n.leaveParent()
		}
	}
	for i, to := range [2]*lockTarget{b, a} {
		n := moving[i]
		if n == nil {
			continue
		}
		if stale := to.node.folder.children[to.name]; stale != nil {
			stale.detach()
		}
		n.attach(to.node, to.name)
		if policyChanged {
			folders = n.dropListings(folders)
		}
	}
	return folders
}
