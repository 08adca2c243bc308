package fsops

import (
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/enforce"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// handle is the vfs.File of an open file. Its reads and writes are those of enforce.File, which checks them.
type handle struct {
	*enforce.File
	fs *FS
	// users counts the kernel, and each borrower.
	users atomic.Int32
	// node is the kernel's number for the name by which the file was opened.
	node atomic.Uint64
	// mayBeClosed says that the kernel has sent a flush, so that the release may be on its way.
	mayBeClosed atomic.Bool

	// wasUnnamed says that opening the file created it, with O_TMPFILE.
	wasUnnamed bool

	// orphanedAt is when the file lost its name. It is set only for a handle that does no more than keep the file alive.
	orphanedAt time.Time
	// isStored says that such a file lives on in history, by a hard link.
	isStored bool
}

func (fs *FS) addHandle(h *handle) *handle {
	h.fs = fs
	h.users.Store(1)
	fs.handles.add(h)
	return h
}

func (h *handle) isFreshOrphan() bool {
	return !h.orphanedAt.IsZero() && time.Since(h.orphanedAt) < time.Second
}

func (h *handle) Bind(node uint64) { h.node.Store(node) }

func (h *handle) MayClose() { h.mayBeClosed.Store(true) }

// Uncached is true of an append-only handle, whose write would be seen in the page cache before it could be refused.
func (h *handle) Uncached() bool { return h.IsAppendOnly() }

func (h *handle) Stat() (vfs.Attr, error) { return h.Backing().Stat() }

func (h *handle) SeekRegion(offset int64, whence int) (int64, error) {
	return h.Backing().SeekRegion(offset, whence)
}

func (h *handle) Sync(dataOnly bool) error { return h.Backing().Sync(dataOnly) }

func (h *handle) Flock(how int) error { return h.Backing().Flock(how) }

func (h *handle) CopyTo(c vfs.Caller, dest vfs.File, from, to int64, size int) (int, error) {
	target, ok := dest.(*handle)
	if !ok {
		return 0, syscall.EXDEV
	}
	return target.CopyFrom(c, h.File, from, to, size)
}

func (h *handle) Close() {
	h.End()
	h.fs.handles.remove(h)
	h.release()
	// A handle that the kernel never got is closed within the request that opened it. fusefs finishes that one, after its locks.
	isOpenFinished := h.node.Load() != 0 && h.orphanedAt.IsZero()
	if isOpenFinished {
		h.fs.Finish(h.Opener().Request)
	}
}

func (h *handle) release() {
	if h.users.Add(-1) == 0 {
		h.Release()
	}
}
