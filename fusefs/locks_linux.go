package fusefs

import (
	"strings"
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

func (fs *filesystem) GetLk(_ <-chan struct{}, in *fuse.LkIn, out *fuse.LkOut) fuse.Status {
	h := fs.handles.get(in.Fh)
	if h == nil {
		return fuse.EBADF
	}
	var lock syscall.Flock_t
	in.Lk.ToFlockT(&lock)
	err := fs.locks.test(h, in, &lock)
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
		first, err = fs.locks.set(h, in, &lock)
	}
	if err != nil || !first {
		return err
	}
	// Whoever takes a lock must see what its last holder wrote, on the host too.
	for _, id := range fs.nodes.guardedBy(h.node) {
		fs.kernel.dropContent(id)
	}
	attr, err := h.file.Stat()
	if _, contentHolds := fs.nodes.revalidate(h.node, &attr); !contentHolds {
		fs.kernel.dropContent(h.node.id)
	}
	return err
}

// guardedBy gives the other files that a lock on n stands for: a SQLite database and its log.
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
