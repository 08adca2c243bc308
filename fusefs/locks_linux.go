package fusefs

import (
	"strings"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// A request waits for a lock by polling, because a thread that blocks in the backing
// filesystem could not be interrupted. An unlock through the mount wakes the waiters at once.
const (
	minLockPause = 100 * time.Microsecond
	maxLockPause = 20 * time.Millisecond
	// closeLag bounds the retries of a non-blocking request. The kernel sends RELEASE
	// after close has returned, so the lock may be about to be released.
	closeLag = time.Millisecond
)

// lockMode says whether a request waits for a lock that someone else holds.
type lockMode int

const (
	nonBlocking lockMode = iota
	blocking
)

func (fs *filesystem) GetLk(_ <-chan struct{}, in *fuse.LkIn, out *fuse.LkOut) fuse.Status {
	h := fs.handles.get(in.Fh)
	if h == nil {
		return fuse.EBADF
	}
	var lock syscall.Flock_t
	in.Lk.ToFlockT(&lock)
	err := fs.locks.test(h, in, &lock)
	lock.Pid = 0 // the host's pids mean nothing inside the sandbox
	out.Lk.FromFlockT(&lock)
	return statusOf(err)
}

func (fs *filesystem) SetLk(cancel <-chan struct{}, in *fuse.LkIn) fuse.Status {
	return fs.lock(cancel, in, nonBlocking)
}

func (fs *filesystem) SetLkw(cancel <-chan struct{}, in *fuse.LkIn) fuse.Status {
	return fs.lock(cancel, in, blocking)
}

func (fs *filesystem) lock(cancel <-chan struct{}, in *fuse.LkIn, mode lockMode) fuse.Status {
	h := fs.handles.get(in.Fh)
	if h == nil {
		return fuse.EBADF
	}
	if mode == nonBlocking {
		cancel = nil // such a call is never interrupted
	}
	for pause := minLockPause; ; pause = min(2*pause, maxLockPause) {
		released := fs.locks.nextRelease()
		err := fs.tryLock(h, in)
		givesUp := mode == nonBlocking && pause > closeLag
		if err != syscall.EAGAIN || givesUp {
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

// tryLock makes one attempt to take or release a flock or a record lock.
func (fs *filesystem) tryLock(h *handle, in *fuse.LkIn) error {
	acquired, err := fs.applyLock(h, in)
	if err != nil || !acquired {
		return err
	}
	// Whoever takes a lock must see what its last holder wrote, on the host too.
	for _, id := range fs.nodes.guardedBy(h.node) {
		fs.kernel.dropContent(id)
	}
	attr, err := h.file.Stat()
	if err != nil {
		// The lock is held by now, so the request must not fail. Assume that the content has changed.
		fs.nodes.markContentStale(h.node)
		fs.kernel.dropContent(h.node.id)
		return nil
	}
	_, contentValid := fs.nodes.revalidate(h.node, &attr)
	if !contentValid {
		fs.kernel.dropContent(h.node.id)
	}
	return nil
}

// applyLock passes the request to the backend. If err is nil, acquired says that it took a flock, or an owner's first record lock.
func (fs *filesystem) applyLock(h *handle, in *fuse.LkIn) (acquired bool, err error) {
	if in.LkFlags&fuse.LK_FLOCK == 0 {
		var lock syscall.Flock_t
		in.Lk.ToFlockT(&lock)
		return fs.locks.set(h, in, &lock)
	}
	err = h.file.Flock(flockModes[in.Lk.Typ])
	if in.Lk.Typ != syscall.F_UNLCK {
		return true, err
	}
	fs.locks.mu.Lock()
	fs.locks.wake()
	fs.locks.mu.Unlock()
	return false, err
}

// guardedBy returns the other nodes that a lock on n protects. SQLite locks its shared-memory file for the database and its WAL.
func (t *nodeTable) guardedBy(n *node) (ids []uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if database, shared := strings.CutSuffix(n.name, vfs.SharedMemorySuffix); shared && !n.gone {
		for _, name := range []string{database, database + "-wal"} {
			if sibling := n.parent.folder.children[name]; sibling != nil {
				ids = append(ids, sibling.id)
			}
		}
	}
	return ids
}
