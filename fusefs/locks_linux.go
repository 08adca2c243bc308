package fusefs

import (
	"sync"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// A lock is waited for by trying again: a thread that blocks in the backing
// filesystem could not be interrupted. A release inside wakes waiters at once.
const (
	firstLockPause = 100 * time.Microsecond
	lastLockPause  = 20 * time.Millisecond
	// closeLag is how long a lock that does not wait allows for a RELEASE that is on its way.
	closeLag = time.Millisecond
)

// lockTable gives each owner of record locks a Locker of its own.
type lockTable struct {
	mu     sync.Mutex
	byFile map[vfs.FileID]map[uint64]*lockOwner
	// released is closed at the next unlock, if anyone is waiting for one.
	released chan struct{}
}

type lockOwner struct {
	vfs.Locker
	via *handle // the last one that it locked through
}

// set takes or drops a record lock. first says that the owner held none before.
func (t *lockTable) set(h *handle, owner uint64, lock *syscall.Flock_t) (first bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	id := h.node.file
	o := t.byFile[id][owner]
	if lock.Type == syscall.F_UNLCK && (o == nil || lock.Start == 0 && lock.Len == 0) {
		t.drop(id, owner)
		return false, nil
	}
	if o != nil {
		o.via = h
		if err = o.Set(lock); err == nil && lock.Type != syscall.F_WRLCK {
			t.wake()
		}
		return false, err
	}
	locker, err := h.file.NewLocker()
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
	t.byFile[id][owner] = &lockOwner{locker, h}
	return true, nil
}

func (t *lockTable) test(h *handle, owner uint64, lock *syscall.Flock_t) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if o := t.byFile[h.node.file][owner]; o != nil {
		return o.Test(lock)
	}
	locker, err := h.file.NewLocker()
	if err != nil {
		return syscall.ENOLCK
	}
	defer locker.Close()
	return locker.Test(lock)
}

// drop needs mu.
func (t *lockTable) drop(id vfs.FileID, owner uint64) {
	if o := t.byFile[id][owner]; o != nil {
		o.Close()
		if delete(t.byFile[id], owner); len(t.byFile[id]) == 0 {
			delete(t.byFile, id)
		}
		t.wake()
	}
}

// wake needs mu.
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

// dropHandle follows a handle's close, which has also ended its flock.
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

func (fs *filesystem) GetLk(_ <-chan struct{}, in *fuse.LkIn, out *fuse.LkOut) fuse.Status {
	h := fs.handles.get(in.Fh)
	if h == nil {
		return fuse.EBADF
	}
	var lock syscall.Flock_t
	in.Lk.ToFlockT(&lock)
	err := fs.locks.test(h, in.Owner, &lock)
	lock.Pid = 0 // the host's pids mean nothing inside
	out.Lk.FromFlockT(&lock)
	return statusOf(err)
}

func (fs *filesystem) SetLk(cancel <-chan struct{}, in *fuse.LkIn) fuse.Status {
	return fs.lock(cancel, in, false)
}

func (fs *filesystem) SetLkw(cancel <-chan struct{}, in *fuse.LkIn) fuse.Status {
	return fs.lock(cancel, in, true)
}

func (fs *filesystem) lock(cancel <-chan struct{}, in *fuse.LkIn, waits bool) fuse.Status {
	h := fs.handles.get(in.Fh)
	if h == nil {
		return fuse.EBADF
	}
	if !waits {
		cancel = nil // such a call is never interrupted
	}
	for pause := firstLockPause; ; pause = min(2*pause, lastLockPause) {
		released := fs.locks.nextRelease()
		if err := fs.tryLock(h, in); err != syscall.EAGAIN || !waits && pause > closeLag {
			return statusOf(err)
		}
		select {
		case <-released:
		case <-time.After(pause):
		case <-cancel:
			return fuse.EINTR
		case <-fs.stopping:
			return fuse.Status(syscall.ENOTCONN)
		}
	}
}

var flockModes = map[uint32]int{syscall.F_RDLCK: syscall.LOCK_SH, syscall.F_WRLCK: syscall.LOCK_EX, syscall.F_UNLCK: syscall.LOCK_UN}

func (fs *filesystem) tryLock(h *handle, in *fuse.LkIn) (err error) {
	first := in.Lk.Typ != syscall.F_UNLCK
	if in.LkFlags&fuse.LK_FLOCK != 0 {
		if err = h.file.Flock(flockModes[in.Lk.Typ]); !first {
			fs.locks.mu.Lock()
			fs.locks.wake()
			fs.locks.mu.Unlock()
		}
	} else {
		var lock syscall.Flock_t
		in.Lk.ToFlockT(&lock)
		first, err = fs.locks.set(h, in.Owner, &lock)
	}
	if err != nil || !first {
		return err
	}
	// Whoever takes a lock must see what its last holder wrote, on the host too.
	attr, err := h.file.Stat()
	if _, contentHolds := fs.nodes.revalidate(h.node, &attr, 0); !contentHolds {
		fs.kernel.dropContent(h.node.id)
	}
	return err
}
