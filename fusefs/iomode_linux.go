package fusefs

import (
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// A handle uses one of three I/O modes:
//
//   - Passthrough: the kernel uses the backing file by itself. It needs root, and a handle
//     whose I/O the backend need not see. The kernel requires that all of a node's handles
//     use passthrough or none does, so the first open decides.
//   - Direct: each write comes straight to the server. That saves a writer the copy into
//     the page cache, and a request for security.capability.
//   - Cached: I/O goes through the page cache. A small file is stored there at open, to save a READ.
const (
	// largeFile is the size from which a reader gains by passthrough. Its cost is that the next stat after a read is a request.
	largeFile = 1 << 20
	// smallFile is the size of the largest file that is stored in the page cache at open.
	smallFile = 128 << 10
)

// openState is what the handles of one node share.
type openState struct {
	// mu is held from the backend's open until the handle's I/O mode is chosen. No new handle can
	// write meanwhile, so content that is stored in the page cache cannot overwrite anything newer.
	mu      sync.Mutex
	users   int   // handles, and opens or truncations in progress; guarded by nodeTable.mu
	handles int   // guarded by mu
	backing int32 // the kernel's id for the file under passthrough, or 0; guarded by mu
	// cached counts the handles that use the page cache.
	cached atomic.Int32
}

func (t *nodeTable) acquireOpenState(n *node) *openState {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n.openState == nil {
		n.openState = &openState{}
		t.openNodes[n.file]++
	}
	n.openState.users++
	return n.openState
}

func (t *nodeTable) releaseOpenState(n *node) {
	t.mu.Lock()
	defer t.mu.Unlock()
	n.openState.users--
	if n.openState.users > 0 {
		return
	}
	n.openState = nil
	t.openNodes[n.file]--
	if t.openNodes[n.file] == 0 {
		delete(t.openNodes, n.file)
	}
}

// chooseIOMode chooses a new handle's I/O mode, and sets it in out. The caller holds h.openState.mu.
func (fs *filesystem) chooseIOMode(h *handle, attr *vfs.Attr, flags uint32, out *fuse.OpenOut) error {
	state := h.openState
	first := state.handles == 0
	access := flags & syscall.O_ACCMODE
	attrsValid, contentValid := fs.nodes.revalidate(h.node, attr)
	if !attrsValid {
		fs.kernel.dropAttrs(h.node.id) // or reads would stop at the old size
	}
	// Under passthrough, a handle would go on appending after fcntl has cleared O_APPEND.
	appends := flags&syscall.O_APPEND != 0
	faster := !appends && (access == syscall.O_WRONLY || attr.Size >= largeFile)
	wantsPassthrough := first && (faster || h.node.mappable) && fs.passthrough.Load()
	passthroughAllowed := false
	if state.backing != 0 || wantsPassthrough {
		passthroughAllowed = h.file.Passthrough()
	}
	if first && passthroughAllowed {
		fs.startPassthrough(h)
	}
	mayPrefill := first && attrsValid && access == syscall.O_RDONLY
	switch {
	case state.backing != 0 && h.file.Uncached() && access != syscall.O_WRONLY:
		// The file was moved to this path while open under passthrough, where a mapping could not be refused.
		return syscall.ETXTBSY
	case state.backing != 0:
		out.OpenFlags = fuse.FOPEN_PASSTHROUGH
		out.BackingID = state.backing
		if appends || !passthroughAllowed {
			out.OpenFlags |= fuse.FOPEN_DIRECT_IO // overrides passthrough, except for mappings
		}
		h.file.MarkPassthrough()
		if access != syscall.O_WRONLY {
			h.node.mappable = true
		}
	case access == syscall.O_WRONLY || h.file.Uncached():
		// In the page cache, a write to an append-only file would be visible before it could be refused.
		out.OpenFlags = fuse.FOPEN_DIRECT_IO
		h.direct = true
	case h.file.NeedsReadInspection():
		// Direct I/O would show the backend every read, but rules out shared mappings, which compilers and databases need.
		fs.nodes.markContentStale(h.node)
	case contentValid:
		out.OpenFlags = fuse.FOPEN_KEEP_CACHE
	case mayPrefill:
		if fs.prefillCache(h, attr) {
			out.OpenFlags = fuse.FOPEN_KEEP_CACHE
		}
	}
	if h.takesCache() {
		state.cached.Add(1)
	} else if !contentValid {
		fs.nodes.markContentStale(h.node) // a direct or passthrough open may leave the old content in the cache
	}
	state.handles++
	return nil
}

// startPassthrough registers h's backing file with the kernel. Any failure but ENOMEM
// turns passthrough off for the mount. The caller holds h.openState.mu.
func (fs *filesystem) startPassthrough(h *handle) {
	err := h.file.WithBackingFD(func(fd int) (err error) {
		h.openState.backing, err = fs.kernel.openBacking(fd)
		return err
	})
	if err != nil && err != syscall.ENOMEM {
		fs.passthrough.Store(false)
	}
}

// takesCache reports whether the handle uses the page cache. The caller holds h.openState.mu.
func (h *handle) takesCache() bool { return !h.direct && h.openState.backing == 0 }

var smallBuffers = sync.Pool{New: func() any { return new([smallFile]byte) }}

// prefillCache stores a small file in the page cache, and reports whether it did. The caller holds h.openState.mu.
func (fs *filesystem) prefillCache(h *handle, attr *vfs.Attr) bool {
	if attr.Size == 0 || attr.Size > smallFile || fs.nodes.aliased(attr) {
		return false
	}
	buf := smallBuffers.Get().(*[smallFile]byte)
	defer smallBuffers.Put(buf)
	n, err := h.file.Read(vfs.Caller{}, buf[:attr.Size], 0)
	return err == nil && int64(n) == attr.Size && fs.kernel.store(h.node.id, buf[:n]) == nil
}

// releaseIOMode undoes chooseIOMode, when a handle is released.
func (fs *filesystem) releaseIOMode(h *handle) {
	o := h.openState
	o.mu.Lock()
	defer o.mu.Unlock()
	if h.takesCache() {
		o.cached.Add(-1)
	}
	o.handles--
	if o.handles == 0 && o.backing != 0 {
		fs.kernel.closeBacking(o.backing)
		o.backing = 0
	}
}

// hasOtherUsers reports whether h's node has other handles, which may have its content cached.
func (t *nodeTable) hasOtherUsers(h *handle) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return h.openState.users > 1
}

// revalidate reports whether the kernel's cached attributes and content still match the file.
// It records the content as current, so the caller must have the kernel drop whatever is not valid.
func (t *nodeTable) revalidate(n *node, attr *vfs.Attr) (attrsValid, contentValid bool) {
	now := stampOf(attr)
	stampReliable := !t.aliased(attr) && ctimeSettled(attr)
	t.mu.Lock()
	defer t.mu.Unlock()
	attrsValid = n.attrStamp == now
	contentValid = n.contentStamp == now
	n.contentStamp = 0
	if stampReliable {
		n.contentStamp = now
	}
	return attrsValid, contentValid
}

// markContentStale makes the next open of a regular file drop its cached content.
func (t *nodeTable) markContentStale(n *node) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n.kind == syscall.S_IFREG { // a symlink's stamp is part of its identity
		n.contentStamp = 0
	}
}
