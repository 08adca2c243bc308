package fusefs

import (
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// A handle's bytes take one of three routes:
//
//   - passthrough, where the kernel uses the backing file by itself. It needs root,
//     and a handle that nothing has to see. The kernel gives a node's handles this
//     route all together or not at all, so the first to open decides.
//   - direct, where each write comes straight to the server. It spares a writer the
//     copy into the cache, and a request for security.capability.
//   - the kernel's cache, which a small file is put into as it is opened, to spare a READ.
const (
	// largeFile is where passthrough pays for a reader: each such read makes the next stat a request.
	largeFile = 1 << 20
	// smallFile is the most that is read before anyone asks for it.
	smallFile = 128 << 10
)

// opening is what the handles of one node share.
type opening struct {
	// mu is held while a handle's route is chosen. Until then no other handle can
	// write, so the content that is stored cannot overwrite anything newer.
	mu      sync.Mutex
	users   int   // handles, and requests that are about to be; guarded by nodeTable.mu
	handles int   // guarded by mu
	backing int32 // the kernel's id for the file if it is passed through; guarded by mu
	// cached counts the handles that take the kernel's cache.
	cached atomic.Int32
}

func (t *nodeTable) use(n *node) *opening {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n.opening == nil {
		n.opening = &opening{}
	}
	n.opening.users++
	return n.opening
}

func (t *nodeTable) unuse(n *node) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n.opening.users--; n.opening.users == 0 {
		n.opening = nil
	}
}

// route chooses a new handle's route. The caller holds h.opening.mu.
func (fs *filesystem) route(h *handle, attr *vfs.Attr, flags uint32, out *fuse.OpenOut) error {
	o, first, access := h.opening, h.opening.handles == 0, flags&syscall.O_ACCMODE
	attrsHold, contentHolds := fs.nodes.revalidate(h.node, attr)
	if !attrsHold {
		fs.kernel.dropAttrs(h.node.id) // or reads would stop at the old size
	}
	// Passed through, a handle would go on appending after fcntl has cleared the flag.
	appends := flags&syscall.O_APPEND != 0
	pays := !appends && (access == syscall.O_WRONLY || attr.Size >= largeFile)
	unseen := false
	if o.backing != 0 || first && (pays || h.node.mappable) && fs.passthrough.Load() {
		unseen = h.file.Passthrough()
	}
	if first && unseen {
		err := h.file.WithBackingFD(func(fd int) (err error) {
			o.backing, err = fs.kernel.openBacking(fd)
			return err
		})
		if err != nil && err != syscall.ENOMEM {
			fs.passthrough.Store(false)
		}
	}
	switch {
	case o.backing != 0 && h.file.Uncached() && access != syscall.O_WRONLY:
		return syscall.ETXTBSY // it was moved here while open, and a mapping could not be refused
	case o.backing != 0:
		out.OpenFlags, out.BackingID = fuse.FOPEN_PASSTHROUGH, o.backing
		if appends || !unseen {
			out.OpenFlags |= fuse.FOPEN_DIRECT_IO // which overrides passthrough for all but a mapping
		}
		if h.file.MarkPassthrough(); access != syscall.O_WRONLY {
			h.node.mappable = true
		}
	case access == syscall.O_WRONLY || h.file.Uncached():
		// Cached, an append-only handle's write would be seen before it could be refused.
		out.OpenFlags, h.direct = fuse.FOPEN_DIRECT_IO, true
	case h.file.NeedsReadInspection():
		// Direct I/O would be exact, but rules out shared mappings, which compilers and databases need.
		fs.nodes.distrust(h.node)
	case contentHolds || first && attrsHold && access == syscall.O_RDONLY && fs.store(h, attr):
		out.OpenFlags = fuse.FOPEN_KEEP_CACHE
	}
	if h.takesCache() {
		o.cached.Add(1)
	} else if !contentHolds {
		fs.nodes.distrust(h.node) // such an open may leave the old content in the cache
	}
	o.handles++
	return nil
}

// takesCache reports whether the handle's route is the kernel's cache. The caller holds h.opening.mu.
func (h *handle) takesCache() bool { return !h.direct && h.opening.backing == 0 }

var smallBuffers = sync.Pool{New: func() any { return new([smallFile]byte) }}

func (fs *filesystem) store(h *handle, attr *vfs.Attr) bool {
	if attr.Size == 0 || attr.Size > smallFile || fs.nodes.aliased(attr) {
		return false
	}
	buf := smallBuffers.Get().(*[smallFile]byte)
	defer smallBuffers.Put(buf)
	n, err := h.file.Read(vfs.Caller{}, buf[:attr.Size], 0)
	return err == nil && int64(n) == attr.Size && fs.kernel.store(h.node.id, buf[:n]) == nil
}

// leaveRoute undoes route, when a handle is released.
func (fs *filesystem) leaveRoute(h *handle) {
	o := h.opening
	o.mu.Lock()
	defer o.mu.Unlock()
	if h.takesCache() {
		o.cached.Add(-1)
	}
	if o.handles--; o.handles == 0 && o.backing != 0 {
		fs.kernel.closeBacking(o.backing)
		o.backing = 0
	}
}

// shared reports whether the node has other handles, which may have its content cached.
func (t *nodeTable) shared(h *handle) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return h.opening.users > 1
}

// revalidate compares a file with what the kernel holds of it, on the
// understanding that the kernel is about to drop what does not hold.
func (t *nodeTable) revalidate(n *node, attr *vfs.Attr) (attrsHold, contentHolds bool) {
	now := stampOf(attr)
	trusted := !t.aliased(attr) && settled(attr)
	t.mu.Lock()
	defer t.mu.Unlock()
	attrsHold, contentHolds = n.shown == now, n.cached == now
	if n.cached = 0; trusted {
		n.cached = now
	}
	return attrsHold, contentHolds
}

func (t *nodeTable) distrust(n *node) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n.kind == syscall.S_IFREG { // a symlink's stamp is part of its identity
		n.cached = 0
	}
}
