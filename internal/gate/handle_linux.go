package gate

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// handle is an open file, with the rights that it was granted.
type handle struct {
	tree.File
	gate    *Gate
	id      vfs.FileID
	access  access
	scratch *scratchFile // set if opening it created the file
	users   atomic.Int32 // the kernel, and each borrower
	path    string       // guarded by handleTable.mu
}

func (g *Gate) newHandle(file tree.File, path string, id vfs.FileID, granted access) *handle {
	h := &handle{File: file, gate: g, id: id, access: granted, path: path}
	h.users.Store(1)
	g.handles.add(h)
	return h
}

func (h *handle) AppendOnly() bool { return h.access.append && !h.access.edit }

// mayEdit refuses an append-only handle anything but an append.
func (h *handle) mayEdit(c vfs.Caller, op string) error {
	if h.access.edit {
		return nil
	}
	r := h.gate.judge.check(h.gate.handles.pathOf(h), groups.Edit, false)
	if r.Allowed() {
		r = r.because("it was opened where only appending was allowed")
		r.Alternative = "open it again"
	}
	return h.gate.refuse(request{caller: c, op: op}, r)
}

func (h *handle) WriteAt(c vfs.Caller, data []byte, offset int64) (int, error) {
	if offset != vfs.AtEnd {
		if err := h.mayEdit(c, "write"); err != nil {
			return 0, err
		}
	}
	return h.File.WriteAt(data, offset)
}

func (h *handle) Allocate(c vfs.Caller, mode uint32, offset, size int64) error {
	if err := h.mayEdit(c, "fallocate"); err != nil {
		return err
	}
	return h.File.Allocate(mode, offset, size)
}

func (h *handle) CopyTo(c vfs.Caller, dest vfs.File, from, to int64, size int) (int, error) {
	target, ok := dest.(*handle)
	if !ok {
		return 0, syscall.EXDEV
	}
	if err := h.gate.admitOne(c, "copy_file_range", h.gate.handles.pathOf(h), groups.Copy, false); err != nil {
		return 0, err
	}
	if err := target.mayEdit(c, "copy_file_range"); err != nil {
		return 0, err
	}
	return h.File.CopyTo(target.File, from, to, size)
}

func (h *handle) Close() {
	h.gate.handles.remove(h)
	if h.scratch != nil {
		h.gate.scratch.closed(h.scratch)
	}
	h.release()
}

func (h *handle) release() {
	if h.users.Add(-1) == 0 {
		h.File.Close()
	}
}

// handleTable knows the open handles of each file.
type handleTable struct {
	mu     sync.Mutex
	byFile map[vfs.FileID][]*handle
}

func (t *handleTable) add(h *handle) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byFile == nil {
		t.byFile = map[vfs.FileID][]*handle{}
	}
	t.byFile[h.id] = append(t.byFile[h.id], h)
}

func (t *handleTable) remove(h *handle) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if rest := slices.DeleteFunc(t.byFile[h.id], func(other *handle) bool { return other == h }); len(rest) > 0 {
		t.byFile[h.id] = rest
	} else {
		delete(t.byFile, h.id)
	}
}

// borrow finds a handle of the file that suits, and keeps it open until its release.
func (t *handleTable) borrow(id vfs.FileID, suits func(*handle) bool) *handle {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, h := range t.byFile[id] {
		if suits(h) {
			h.users.Add(1)
			return h
		}
	}
	return nil
}

// accessTo is all that the file's handles may be used for.
func (t *handleTable) accessTo(id vfs.FileID) (all access) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, h := range t.byFile[id] {
		all = access{all.read || h.access.read, all.edit || h.access.edit, all.append || h.access.append}
	}
	return all
}

func (t *handleTable) pathOf(h *handle) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return h.path
}

// follow gives handles their new paths after the moves of one rename.
func (t *handleTable) follow(moves []move) {
	t.mu.Lock()
	defer t.mu.Unlock()
	rename := func(handles []*handle) {
		for _, h := range handles {
			for _, m := range moves {
				if rest, ok := strings.CutPrefix(h.path, m.from); ok && (rest == "" && h.id == m.file.FileID || strings.HasPrefix(rest, "/")) {
					h.path = m.to + rest
					break
				}
			}
		}
	}
	if len(moves) == 1 && !moves[0].file.IsDir() {
		rename(t.byFile[moves[0].file.FileID])
		return
	}
	for _, handles := range t.byFile {
		rename(handles)
	}
}
