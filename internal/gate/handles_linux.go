package gate

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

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

// borrow finds a handle that suits, opened by this very name, and keeps it open until its release.
func (t *handleTable) borrow(o vfs.NodeRef, suits func(access) bool) *handle {
	return t.find(o, func(h *handle) bool { return suits(h.access) })
}

func (t *handleTable) find(o vfs.NodeRef, suits func(*handle) bool) *handle {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, h := range t.byFile[o.FileID] {
		if h.node.Load() == o.Node && suits(h) {
			h.users.Add(1)
			return h
		}
	}
	return nil
}

// borrowOrphan is borrow for the handle that has held the file since it lost this name, a moment ago.
func (t *handleTable) borrowOrphan(o vfs.NodeRef) *handle {
	return t.find(o, func(h *handle) bool {
		since := h.orphaned.Load()
		return since != nil && time.Since(*since) < time.Second
	})
}

// accessTo is all that the file's handles may be used for. With surely, it leaves
// out those that their programs may have closed already.
func (t *handleTable) accessTo(id vfs.FileID, surely bool) (all access) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, h := range t.byFile[id] {
		if !surely || !h.mayClose.Load() {
			all = all.or(h.access)
		}
	}
	return all
}

func (t *handleTable) has(id vfs.FileID) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.byFile[id]) > 0
}

// readersIn gives the handles that only read a file in this folder.
func (t *handleTable) readersIn(dir string) (handles []*handle) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, ofFile := range t.byFile {
		for _, h := range ofFile {
			// One that has its node has been completely opened.
			if folder, _ := vfs.Split(h.path); folder == dir && h.access == (access{read: true}) && h.node.Load() != 0 {
				handles = append(handles, h)
			}
		}
	}
	return handles
}

// borrowWriters gives the handles that can write, and keeps each open until its release.
func (t *handleTable) borrowWriters() (handles []*handle) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, ofFile := range t.byFile {
		for _, h := range ofFile {
			if h.access.edit {
				h.users.Add(1)
				handles = append(handles, h)
			}
		}
	}
	return handles
}

func (t *handleTable) nameOf(h *handle) heldName {
	t.mu.Lock()
	defer t.mu.Unlock()
	return h.heldName
}

func (t *handleTable) pathOf(h *handle) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return h.path
}

// loseName marks the handles that have the file under a name which has just been taken from it.
func (t *handleTable) loseName(id vfs.FileID, path string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, h := range t.byFile[id] {
		h.lost = h.lost || h.path == path
	}
}

// writersElsewhere reports whether a handle can write the file under another name than path, and
// whether the programs may have closed all such handles already.
func (t *handleTable) writersElsewhere(id vfs.FileID, path string) (found, mayClose bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, h := range t.byFile[id] {
		if !h.is(path) && (h.access.edit || h.access.append) {
			if found = true; !h.mayClose.Load() {
				return true, false
			}
		}
	}
	return found, found
}

// passenger is a handle whose name a rename changes.
type passenger struct {
	*handle
	from, to string
	// inside says that it is a folder on the way to that name which moves.
	inside bool
}

// passengers finds the handles at or beneath the names that one rename moves.
func (t *handleTable) passengers(moves []move) (all []passenger) {
	t.mu.Lock()
	defer t.mu.Unlock()
	search := func(handles []*handle) {
		for _, h := range handles {
			for _, m := range moves {
				rest, ok := strings.CutPrefix(h.path, m.from)
				if ok && !h.lost && (rest == "" && h.id == m.file.FileID || strings.HasPrefix(rest, "/")) {
					all = append(all, passenger{h, h.path, m.to + rest, rest != ""})
					break
				}
			}
		}
	}
	if len(moves) == 1 && !moves[0].file.IsDir() {
		search(t.byFile[moves[0].file.FileID])
		return all
	}
	for _, handles := range t.byFile {
		search(handles)
	}
	return all
}

// follow gives handles their new paths.
func (t *handleTable) follow(moved []passenger) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range moved {
		p.path = p.to
	}
}
