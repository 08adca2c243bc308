package gate

import (
	"sync"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Passthrough is for a handle whose reads and writes need no check. One that only
// reads can write nothing this way: the kernel holds it to its own open flags.
func (h *handle) Passthrough() bool {
	// The first handle settles it for those that follow, and an appender may.
	path := h.gate.handles.pathOf(h)
	appendOnly := !h.gate.enforced().allows(path, groups.Edit, false) && h.gate.enforced().allows(path, groups.Append, false)
	// Any file could be moved under a guard while it is open, and passthrough cannot be revoked.
	return !h.gate.judge().pipeline.InspectsIO() && !appendOnly && !h.Uncached() && !h.raised.Load() && !h.mustSeeWrites
}

// WithBackingFD gives one that only reads. The kernel keeps it for as long as the file has any
// handle, and one that could write would look like a mapping to stillMapped.
func (h *handle) WithBackingFD(use func(fd int) error) error {
	if !h.access.edit && !h.access.append {
		return use(h.Descriptor())
	}
	reader, err := h.Reopen(syscall.O_RDONLY)
	if err != nil {
		return use(h.Descriptor())
	}
	defer reader.Close()
	return use(reader.Descriptor())
}

func (h *handle) MarkPassthrough() {
	canMap := h.access.read && h.access.edit // without both, nothing can be mapped for writing
	if canMap {
		h.gate.mappable.add(h.id)
	}
	if canMap || h.access.edit && h.Passthrough() {
		h.recording.Lock()
		defer h.recording.Unlock()
		h.isUnseen = true
		h.history.WriteUnseen()
	}
}

// mappable knows the files that were passed through to a program that could map
// them for writing. Such a mapping is of the backing file, and outlives its handle unseen.
type mappable struct {
	mu    sync.Mutex
	files map[vfs.FileID]bool
}

func (m *mappable) add(id vfs.FileID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.files == nil {
		m.files = map[vfs.FileID]bool{}
	}
	m.files[id] = true
}

func (m *mappable) has(id vfs.FileID) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.files[id]
}

// removed is for a file that has lost a name. With none left, it can never be renamed.
func (m *mappable) removed(file *vfs.Attr) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if file.Nlink == 1 {
		delete(m.files, file.FileID)
	}
}

// stillMapped reports whether such a mapping of the file at path may remain. The
// backing filesystem knows if anyone can write to it, though not whether that is the host.
func (g *Gate) stillMapped(path string, id vfs.FileID) bool {
	if !g.mappable.has(id) {
		return false
	}
	file, err := g.tree.OpenFile(path, syscall.O_RDONLY)
	if err != nil {
		return true
	}
	defer file.Close()
	return file.OpenForWritingElsewhere()
}
