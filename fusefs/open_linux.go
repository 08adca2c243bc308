package fusefs

import (
	"sync"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// handle is a file that the kernel has open.
type handle struct {
	file vfs.File
	node *node
}

type handleTable struct {
	mu     sync.RWMutex
	byID   map[uint64]*handle
	lastID uint64
}

func (t *handleTable) add(h *handle) uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID == nil {
		t.byID = map[uint64]*handle{}
	}
	t.lastID++
	t.byID[t.lastID] = h
	return t.lastID
}

func (t *handleTable) get(id uint64) *handle {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.byID[id]
}

func (t *handleTable) take(id uint64) *handle {
	t.mu.Lock()
	defer t.mu.Unlock()
	h := t.byID[id]
	delete(t.byID, id)
	return h
}

func (t *handleTable) closeAll() {
	for id := range t.byID {
		t.take(id).file.Close()
	}
}

func (fs *filesystem) Open(_ <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	return fs.on(in.NodeId, func(n *node, o vfs.Object) error {
		file, attr, err := fs.backend.Open(callerOf(&in.InHeader), o, int(in.Flags))
		if err == nil {
			fs.opened(out, n, file, &attr, in.Flags)
		}
		return err
	})
}

func (fs *filesystem) Create(_ <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	return fs.in(in.NodeId, name, func(dir *node, at vfs.Name) error {
		file, attr, err := fs.backend.Create(callerOf(&in.InHeader), at, int(in.Flags), vfs.New{Mode: in.Mode, Umask: in.Umask})
		if err == nil {
			fs.opened(&out.OpenOut, fs.fillNewEntry(&out.EntryOut, dir, name, &attr), file, &attr, in.Flags)
		}
		return err
	})
}

func (fs *filesystem) opened(out *fuse.OpenOut, n *node, file vfs.File, attr *vfs.Attr, flags uint32) {
	file.Bind(n.id)
	attrsHold, contentHolds := fs.nodes.revalidate(n, attr, 1)
	if !attrsHold {
		fs.kernel.dropAttrs(n.id) // or reads would stop at the old size
	}
	if contentHolds {
		out.OpenFlags |= fuse.FOPEN_KEEP_CACHE
	}
	if file.AppendOnly() {
		// A write lands in the cache before it can be refused, and so would a shared mapping.
		out.OpenFlags |= fuse.FOPEN_DIRECT_IO
	}
	if access := flags & syscall.O_ACCMODE; access == syscall.O_RDONLY || access == syscall.O_WRONLY && flags&syscall.O_EXCL != 0 {
		// FLUSH is only for dropping record locks at close. Readers and the writers
		// of temporaries seldom take any, so theirs last until RELEASE.
		out.OpenFlags |= fuse.FOPEN_NOFLUSH
		file.MayClose()
	}
	out.Fh = fs.handles.add(&handle{file, n})
}

// revalidate compares a file with what the kernel holds of it, on the
// understanding that the kernel is about to drop what does not hold.
func (t *nodeTable) revalidate(n *node, attr *vfs.Attr, opens int32) (attrsHold, contentHolds bool) {
	now := stampOf(attr)
	trusted := !t.aliased(attr) && settled(attr)
	t.mu.Lock()
	defer t.mu.Unlock()
	attrsHold, contentHolds = n.shown == now, n.cached == now
	if n.cached = 0; trusted {
		n.cached = now
	}
	n.opens += opens
	return attrsHold, contentHolds
}

func (fs *filesystem) Flush(_ <-chan struct{}, in *fuse.FlushIn) fuse.Status {
	if h := fs.handles.get(in.Fh); h != nil {
		h.file.MayClose()
		fs.locks.dropOwner(h.node.file, in.LockOwner)
	}
	return fuse.OK
}

func (fs *filesystem) Release(_ <-chan struct{}, in *fuse.ReleaseIn) {
	h := fs.handles.take(in.Fh)
	if h == nil {
		return
	}
	h.file.Close()
	fs.locks.dropHandle(h)
	fs.nodes.mu.Lock()
	h.node.opens--
	fs.nodes.mu.Unlock()
}
