package fusefs

import (
	"sync"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// handle is a file that the kernel has open.
type handle struct {
	file    vfs.File
	node    *node
	opening *opening
	direct  bool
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
	return fs.on(in.NodeId, func(n *node, o vfs.NodeRef) error {
		return fs.opening(n, in.Flags, out, func() (vfs.File, vfs.Attr, error) {
			return fs.backend.Open(callerOf(&in.InHeader), o, int(in.Flags))
		})
	})
}

func (fs *filesystem) Create(_ <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	return fs.caching(in.NodeId, name, func(dir *node, at vfs.ChildRef, seen look) error {
		file, attr, err := fs.backend.Create(callerOf(&in.InHeader), at, int(in.Flags), vfs.CreateSpec{Mode: in.Mode, Umask: in.Umask})
		if err != nil {
			return err
		}
		n := fs.fillNewEntry(&out.EntryOut, dir, name, &attr, seen)
		return fs.opening(n, in.Flags, &out.OpenOut, func() (vfs.File, vfs.Attr, error) { return file, attr, nil })
	})
}

// opening makes a handle of what open gives.
func (fs *filesystem) opening(n *node, flags uint32, out *fuse.OpenOut, open func() (vfs.File, vfs.Attr, error)) (err error) {
	h := &handle{node: n, opening: fs.nodes.use(n)}
	h.opening.mu.Lock()
	defer h.opening.mu.Unlock()
	var attr vfs.Attr
	access := flags & syscall.O_ACCMODE
	if h.file, attr, err = open(); err == nil {
		if err = fs.route(h, &attr, flags, out); err != nil {
			h.file.Close()
		}
	}
	if err != nil {
		fs.nodes.unuse(n)
		return err
	}
	h.file.Bind(n.id)
	if access == syscall.O_RDONLY || access == syscall.O_WRONLY && flags&syscall.O_EXCL != 0 {
		// FLUSH is only for dropping record locks at close. Readers and the writers
		// of temporaries seldom take any, so theirs last until RELEASE.
		out.OpenFlags |= fuse.FOPEN_NOFLUSH
		h.file.MayClose()
	}
	out.Fh = fs.handles.add(h)
	return nil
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
	fs.leaveRoute(h)
	fs.nodes.unuse(h.node)
}
