package gate

import (
	"sync"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Passthrough is for a handle whose reads and writes need no check. One that only
// reads can write nothing this way: the kernel holds it to its own open flags.
func (h *handle) Passthrough() (int, bool) {
	// The first handle settles it for those that follow, and an appender may.
	path := h.gate.handles.pathOf(h)
	appendOnly := !h.gate.enforced.allows(path, groups.Edit, false) && h.gate.enforced.allows(path, groups.Append, false)
	return h.Descriptor(), !appendOnly && !h.Uncached() && !h.raised.Load()
}

func (h *handle) Bypassed() {
	if h.access.read { // without which nothing can be mapped
		h.gate.mappable.add(h.id, h.access)
	}
}

// mappable knows the files that were passed through to a program that could map
// them. Such a mapping is of the backing file, and outlives its handle unseen.
type mappable struct {
	mu     sync.Mutex
	byFile map[vfs.FileID]access
}

func (m *mappable) add(id vfs.FileID, a access) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byFile == nil {
		m.byFile = map[vfs.FileID]access{}
	}
	m.byFile[id] = m.byFile[id].or(a)
}

func (m *mappable) get(id vfs.FileID) access {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.byFile[id]
}

// removed is for a file that has lost a name. With none left, it can never be renamed.
func (m *mappable) removed(file *vfs.Attr) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if file.Nlink == 1 {
		delete(m.byFile, file.FileID)
	}
}

// stillMapped is what a mapping may still be able to do to the file at path.
// The backing filesystem knows, though not whether it is the host's.
func (g *Gate) stillMapped(path string, id vfs.FileID) access {
	granted := g.mappable.get(id)
	if granted == (access{}) {
		return granted
	}
	file, err := g.tree.OpenFile(path, syscall.O_RDONLY)
	if err != nil {
		return granted
	}
	defer file.Close()
	return access{read: file.OpenElsewhere(false), edit: granted.edit && file.OpenElsewhere(true)}
}
