package fusefs

import (
	"sync"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// handle is a file that the kernel has open. Its fields do not change once it is in the handleTable.
type handle struct {
	file      vfs.File
	node      *node
	openState *openState
	direct    bool
}

type handleTable struct {
	mu     sync.RWMutex // guards byID and lastID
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
	return fs.withNode(in.NodeId, func(n *node, o vfs.NodeRef) error {
		return fs.openHandle(n, in.Flags, out, func() (vfs.File, vfs.Attr, error) {
			return fs.backend.Open(callerOf(&in.InHeader), o, int(in.Flags))
		})
	})
}

func (fs *filesystem) Create(_ <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	return fs.withCacheToken(in.NodeId, name, func(dir *node, at vfs.ChildRef, token cacheToken) error {
		file, attr, err := fs.backend.Create(callerOf(&in.InHeader), at, int(in.Flags), vfs.CreateSpec{Mode: in.Mode, Umask: in.Umask})
		if err != nil {
			return err
		}
		n := fs.fillNewEntry(&out.EntryOut, dir, name, &attr, token)
		return fs.openHandle(n, in.Flags, &out.OpenOut, func() (vfs.File, vfs.Attr, error) { return file, attr, nil })
	})
}

// unnamed stands for the name of a file that was made with O_TMPFILE, in the policy's checks and in the log.
const unnamed = "#unnamed"

func (fs *filesystem) Tmpfile(_ <-chan struct{}, in *fuse.CreateIn, out *fuse.CreateOut) fuse.Status {
	return fs.withChild(in.NodeId, unnamed, func(dir *node, at vfs.ChildRef) error {
		file, attr, err := fs.backend.CreateUnnamed(callerOf(&in.InHeader), at, int(in.Flags), vfs.CreateSpec{Mode: in.Mode, Umask: in.Umask})
		if err != nil {
			return err
		}
		n := fs.nodes.addUnnamed(dir, &attr)
		out.NodeId = n.id
		fs.fillAttr(&out.Attr, &attr)
		out.Nlink = 1 // the kernel subtracts one
		return fs.openHandle(n, in.Flags, &out.OpenOut, func() (vfs.File, vfs.Attr, error) { return file, attr, nil })
	})
}

// openHandle calls open with the node's openState.mu held, chooses the I/O mode, and registers the handle.
func (fs *filesystem) openHandle(n *node, flags uint32, out *fuse.OpenOut, open func() (vfs.File, vfs.Attr, error)) error {
	h := &handle{node: n, openState: fs.nodes.acquireOpenState(n)}
	h.openState.mu.Lock()
	defer h.openState.mu.Unlock()
	file, attr, err := open()
	if err != nil {
		fs.nodes.releaseOpenState(n)
		return err
	}
	h.file = file
	if err := fs.chooseIOMode(h, &attr, flags, out); err != nil {
		h.file.Close()
		fs.nodes.releaseOpenState(n)
		return err
	}
	h.file.Bind(n.id)
	access := flags & syscall.O_ACCMODE
	writesTempFile := access == syscall.O_WRONLY && flags&syscall.O_EXCL != 0
	_, isFlusher := h.file.(vfs.Flusher)
	if access == syscall.O_RDONLY || writesTempFile && !isFlusher {
		// FLUSH is needed only to release record locks at close. Readers and the writers
		// of temp files seldom take any, so skip the request. Their locks last until RELEASE.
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
		if flusher, ok := h.file.(vfs.Flusher); ok {
			flusher.Flush(callerOf(&in.InHeader))
		}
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
	fs.releaseIOMode(h)
	fs.nodes.releaseOpenState(h.node)
}
