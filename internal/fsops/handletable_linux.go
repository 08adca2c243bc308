package fsops

import (
	"slices"
	"strings"
	"sync"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/enforce"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// handleTable knows the open handles of each inode.
type handleTable struct {
	mu     sync.Mutex // guards byFile, and is held to change a handle's name
	byFile map[vfs.FileID][]*handle
}

func (t *handleTable) add(h *handle) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byFile == nil {
		t.byFile = map[vfs.FileID][]*handle{}
	}
	t.byFile[h.ID()] = append(t.byFile[h.ID()], h)
}

func (t *handleTable) remove(h *handle) {
	t.mu.Lock()
	defer t.mu.Unlock()
	rest := slices.DeleteFunc(t.byFile[h.ID()], func(other *handle) bool { return other == h })
	if len(rest) > 0 {
		t.byFile[h.ID()] = rest
	} else {
		delete(t.byFile, h.ID())
	}
}

// borrow finds a handle that suits and was opened through this very node. It stays open until its release.
func (t *handleTable) borrow(node vfs.NodeRef, suits func(*handle) bool) *handle {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, h := range t.byFile[node.FileID] {
		if h.node.Load() == node.Node && suits(h) {
			h.users.Add(1)
			return h
		}
	}
	return nil
}

func (t *handleTable) has(id vfs.FileID) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.byFile[id]) > 0
}

// of gives an inode's handles. They are not borrowed, so their descriptors must not be used.
func (t *handleTable) of(id vfs.FileID) []*handle {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.byFile[id])
}

// all gives every handle. They are not borrowed, so their descriptors must not be used.
func (t *handleTable) all() (handles []*handle) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, ofFile := range t.byFile {
		handles = append(handles, ofFile...)
	}
	return handles
}

// loseName marks the handles that have an inode under a name which has just been taken from it.
func (t *handleTable) loseName(id vfs.FileID, path string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, h := range t.byFile[id] {
		if h.Name() == (enforce.Name{Path: path}) {
			h.SetName(enforce.Name{Path: path, IsLost: true})
		}
	}
}

// follow gives handles their paths after a rename.
func (t *handleTable) follow(moved []movedHandle) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, h := range moved {
		h.SetName(enforce.Name{Path: h.to, IsLost: h.Name().IsLost})
	}
}

// HandlesNowDenied gives the refusals that open handles would get if they were opened now. They keep their rights.
func (fs *FS) HandlesNowDenied() (refusals []audit.Record) {
	for _, h := range fs.handles.all() {
		if h.Access() == (authz.Access{}) {
			continue
		}
		authorizer := fs.enforcer.Authorizer()
		path := h.Name().Path
		d := authorizer.DecideByPath(&authz.Op{Kind: authz.Open, Path: path, Access: h.Access()})
		if h.Access().Append {
			d = d.And(authorizer.CheckFile(path, groups.Append)) // a policy may allow edits and refuse appends
		}
		if !d.Allowed() {
			refusals = append(refusals, d.Record(authz.Open))
		}
	}
	slices.SortFunc(refusals, func(a, b audit.Record) int { return strings.Compare(string(a.Path), string(b.Path)) })
	return slices.Compact(refusals)
}
