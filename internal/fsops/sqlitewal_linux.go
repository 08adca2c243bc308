package fsops

import (
	"sync"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// walIndexes keeps a SQLite database in WAL mode to one side at a time. Its users share a mapping of the
// -shm file, which the kernel does not keep coherent between the mount and the host. So while anyone inside has
// locks on that file, the host finds all of it locked, and those inside take their locks on an anonymous file.
type walIndexes struct {
	mu     sync.Mutex // guards byFile and its values
	byFile map[vfs.FileID]*walIndex
}

type walIndex struct {
	againstHost vfs.Locker
	anonymous   tree.File
	users       int
}

// join gives EAGAIN if the host has a lock on the file.
func (w *walIndexes) join(id vfs.FileID, file tree.File) (vfs.Locker, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	index := w.byFile[id]
	if index == nil {
		var err error
		if index, err = newWALIndex(file); err != nil {
			return nil, err
		}
		if w.byFile == nil {
			w.byFile = map[vfs.FileID]*walIndex{}
		}
		w.byFile[id] = index
	}
	index.users++
	locker, err := newWriteLocker(index.anonymous)
	if err != nil {
		w.leave(id)
		return nil, err
	}
	return walLocker{Locker: locker, indexes: w, id: id}, nil
}

func newWALIndex(file tree.File) (*walIndex, error) {
	againstHost, err := newWriteLocker(file)
	if err != nil {
		return nil, err
	}
	if err := againstHost.Set(&syscall.Flock_t{Type: syscall.F_WRLCK}); err != nil {
		againstHost.Close()
		return nil, err
	}
	anonymous, err := tree.Anonymous()
	if err != nil {
		againstHost.Close()
		return nil, err
	}
	return &walIndex{againstHost: againstHost, anonymous: anonymous}, nil
}

func newWriteLocker(file tree.File) (vfs.Locker, error) {
	const mayWrite = true
	return file.NewLocker(mayWrite)
}

// leave needs mu.
func (w *walIndexes) leave(id vfs.FileID) {
	index := w.byFile[id]
	index.users--
	if index.users == 0 {
		index.againstHost.Close()
		index.anonymous.Close()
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
