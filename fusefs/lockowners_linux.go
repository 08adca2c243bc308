package fusefs

import (
	"sync"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// lockTable gives each owner of record locks a Locker of its own.
type lockTable struct {
	mu     sync.Mutex // guards the fields below, and each lockOwner
	byFile map[vfs.FileID]map[uint64]*lockOwner
	// released is closed at the next unlock. It is nil if nobody waits for one.
	released chan struct{}
}

type lockOwner struct {
	vfs.Locker
	via *handle // the handle through which the owner last locked
}

// set takes or drops a record lock. first says that the owner held none before.
func (t *lockTable) set(h *handle, in *fuse.LkIn, lock *syscall.Flock_t) (first bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	id := h.node.file
	owner := in.Owner
	o := t.byFile[id][owner]
	wholeFile := lock.Start == 0 && lock.Len == 0
	if lock.Type == syscall.F_UNLCK && (o == nil || wholeFile) {
		t.drop(id, owner)
		return false, nil
	}
	if o != nil {
		o.via = h
		err = o.Set(lock)
		if err == nil && lock.Type != syscall.F_WRLCK {
			t.wake()
		}
		return false, err
	}
	locker, err := h.file.NewLocker(callerOf(&in.InHeader))
	if err != nil {
		return false, syscall.ENOLCK
	}
	if err := locker.Set(lock); err != nil {
		locker.Close()
		return false, err
	}
	if t.byFile == nil {
		t.byFile = map[vfs.FileID]map[uint64]*lockOwner{}
	}
	if t.byFile[id] == nil {
		t.byFile[id] = map[uint64]*lockOwner{}
	}
	t.byFile[id][owner] = &lockOwner{Locker: locker, via: h}
	return true, nil
}

func (t *lockTable) test(h *handle, in *fuse.LkIn, lock *syscall.Flock_t) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if o := t.byFile[h.node.file][in.Owner]; o != nil {
		return o.Test(lock)
	}
	locker, err := h.file.NewLocker(callerOf(&in.InHeader))
	if err != nil {
		return syscall.ENOLCK
	}
	defer locker.Close()
	return locker.Test(lock)
}

// drop releases all of an owner's record locks on a file. The caller holds t.mu.
func (t *lockTable) drop(id vfs.FileID, owner uint64) {
	o := t.byFile[id][owner]
	if o == nil {
		return
	}
	o.Close()
	delete(t.byFile[id], owner)
	if len(t.byFile[id]) == 0 {
		delete(t.byFile, id)
	}
	t.wake()
}

// wake makes the requests that wait for a lock try again. The caller holds t.mu.
func (t *lockTable) wake() {
	if t.released != nil {
		close(t.released)
		t.released = nil
	}
}

func (t *lockTable) nextRelease() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.released == nil {
		t.released = make(chan struct{})
	}
	return t.released
}

func (t *lockTable) dropOwner(id vfs.FileID, owner uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.drop(id, owner)
}

// dropHandle releases the record locks of owners that last locked through h, which has been closed.
// It always wakes the waiters, because the close has also released h's flock.
func (t *lockTable) dropHandle(h *handle) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for owner, o := range t.byFile[h.node.file] {
		if o.via == h {
			t.drop(h.node.file, owner)
		}
	}
	t.wake()
}

func (t *lockTable) closeAll() {
	for id, owners := range t.byFile {
		for owner := range owners {
			t.dropOwner(id, owner)
		}
	}
}
