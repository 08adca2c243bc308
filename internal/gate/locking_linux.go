package gate

import (
	"strings"
	"sync"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

func (h *handle) NewLocker(c vfs.Caller) (vfs.Locker, error) {
	path := h.gate.handles.pathOf(h)
	mayWrite := h.access.edit || h.gate.enforced().allows(path, groups.Edit, false)
	if !strings.HasSuffix(path, vfs.SharedMemorySuffix) || !h.access.edit {
		if h.gate.checkDescriptors() != nil {
			return nil, syscall.ENOLCK
		}
		return h.File.NewLocker(mayWrite)
	}
	locker, err := h.gate.walIndexes.join(h)
	if err == syscall.EAGAIN {
		r := never(path, groups.Edit, "a program outside the sandbox has this SQLite database open in WAL mode, and using it from both sides would lose data")
		r.errno, r.Alternative = syscall.ENOLCK, "try again once that program has closed the database"
		return nil, h.gate.refuse(request{caller: c, op: "lock"}, r)
	}
	return locker, err
}

// walIndexes keeps a SQLite database in WAL mode to one side at a time. Its users
// share a mapping, which the kernel does not keep coherent between the mount and
// the host. So while anyone inside has locks on the mapped file, the host finds it
// locked whole, and those inside take their locks on a stand-in.
type walIndexes struct {
	mu     sync.Mutex
	byFile map[vfs.FileID]*walIndex
}

type walIndex struct {
	againstHost vfs.Locker
	standIn     tree.File
	users       int
}

func (w *walIndexes) join(h *handle) (vfs.Locker, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	index := w.byFile[h.id]
	if index == nil {
		var err error
		if index, err = newWalIndex(h.File); err != nil {
			return nil, err
		}
		if w.byFile == nil {
			w.byFile = map[vfs.FileID]*walIndex{}
		}
		w.byFile[h.id] = index
	}
	index.users++
	locker, err := index.standIn.NewLocker(true)
	if err != nil {
		w.leave(h.id)
		return nil, err
	}
	return walLocker{locker, w, h.id}, nil
}

func newWalIndex(file tree.File) (index *walIndex, err error) {
	index = &walIndex{}
	if index.againstHost, err = file.NewLocker(true); err != nil {
		return nil, err
	}
	if err = index.againstHost.Set(&syscall.Flock_t{Type: syscall.F_WRLCK}); err == nil {
		index.standIn, err = tree.Anonymous()
	}
	if err != nil {
		index.againstHost.Close()
	}
	return index, err
}

// leave needs mu.
func (w *walIndexes) leave(id vfs.FileID) {
	index := w.byFile[id]
	if index.users--; index.users == 0 {
		index.againstHost.Close()
		index.standIn.Close()
		delete(w.byFile, id)
	}
}

type walLocker struct {
	vfs.Locker
	indexes *walIndexes
	id      vfs.FileID
}

func (l walLocker) Close() {
	l.Locker.Close()
	l.indexes.mu.Lock()
	defer l.indexes.mu.Unlock()
	l.indexes.leave(l.id)
}
