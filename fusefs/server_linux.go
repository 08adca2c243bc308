package fusefs

import (
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Options are a mount's choices.
type Options struct {
	// ShowAs, if not nil, is shown as the owner of every file.
	ShowAs *vfs.Owner
	// Warn receives what the operator should know of. It must be set.
	Warn func(message string)
}

// maxTransfer is the largest read or write, and the most that the kernel allows by default.
const maxTransfer = 1 << 20

// Server serves one mount.
type Server struct {
	fs        *filesystem
	transport *transport
	following sync.WaitGroup
}

// filesystem answers the kernel's requests. What it leaves to the default is
// answered ENOSYS, which the kernel remembers: O_TMPFILE, ioctls and statx.
type filesystem struct {
	fuse.RawFileSystem
	backend Backend
	options Options
	rootDev uint64
	kernel  kernel
	watches watchTable
	// passthrough is true until the kernel turns it down.
	passthrough atomic.Bool
	// tidy gives memory back after the kernel has forgotten much. An idle program never collects by itself.
	tidy    *time.Timer
	nodes   *nodeTable
	handles handleTable
	locks   lockTable
	// stopping is closed when requests that wait must give up.
	stopping chan struct{}
}

// Serve answers the mount whose /dev/fuse descriptor is device, which it takes
// over. It returns once the mount is ready for use.
func Serve(device int, backend Backend, options Options) (*Server, error) {
	root, err := backend.Lookup(vfs.Caller{}, vfs.ChildRef{Path: "."})
	if err != nil {
		_ = syscall.Close(device)
		return nil, fmt.Errorf("cannot serve the root: %w", err)
	}
	fs := &filesystem{
		RawFileSystem: fuse.NewDefaultRawFileSystem(),
		backend:       backend, options: options, rootDev: root.Dev,
		kernel: kernel{device: device}, nodes: newNodeTable(&root), stopping: make(chan struct{}),
	}
	fs.tidy = time.AfterFunc(math.MaxInt64, debug.FreeOSMemory)
	fs.passthrough.Store(os.Geteuid() == 0)
	fs.watches = watchTable{warn: options.Warn, nodes: map[int32][]*node{}, limit: watchLimit()}
	if a, ok := backend.(announcer); ok {
		a.OnListingChange(fs.dropListingAt)
	}
	s := &Server{fs: fs}
	if fs.watches.watcher, err = backend.Watch(); err != nil {
		options.Warn(fmt.Sprintf("cannot watch for the host's edits (%v), so files are cached for only a second and will be slower; raise fs.inotify.max_user_instances", err))
	} else {
		s.following.Go(fs.followHost)
	}
	if s.transport, err = startTransport(device, fuse.NewProtocolServer(patient{fs}, fs.protocolOptions())); err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot start the FUSE session: %w", err)
	}
	return s, nil
}

func (fs *filesystem) protocolOptions() *fuse.MountOptions {
	// Passing through to an overlay takes the last level of stacking, so that none can be put on the mount.
	depth := 1
	if st, _ := fs.backend.Statfs(); st.Type == unix.OVERLAYFS_SUPER_MAGIC {
		depth = 2
	}
	return &fuse.MountOptions{
		MaxStackDepth:        depth,
		MaxWrite:             maxTransfer,
		MaxBackground:        64,
		EnableLocks:          true,
		EnableSymlinkCaching: true,
		// Without this the kernel neither enforces ACLs nor checks who sets them.
		EnableAcl:         true,
		ExtraCapabilities: fuse.CAP_ATOMIC_O_TRUNC | fuse.CAP_HANDLE_KILLPRIV_V2 | fuse.CAP_DONT_MASK,
		// go-fuse reports each request that it leaves to the kernel's fallback.
		Logger: log.New(io.Discard, "", 0),
		PanicHandler: func(failure any) fuse.Status {
			fs.options.Warn(fmt.Sprintf("a request failed with EIO through a bug in sandboxfs: %v\n%s", failure, debug.Stack()))
			return fuse.EIO
		},
	}
}

// Done is closed when the kernel has ended the session, as it does after an unmount.
func (s *Server) Done() <-chan struct{} { return s.transport.ended }

// Close finishes the requests under way and stops. Whoever still uses the mount gets ENOTCONN.
func (s *Server) Close() {
	fs, watcher := s.fs, s.fs.watches.watcher
	close(fs.stopping)
	fs.kernel.hush()
	if s.transport != nil {
		s.transport.stop()
	}
	fs.tidy.Stop()
	fs.locks.closeAll()
	fs.handles.closeAll()
	for _, r := range fs.nodes.remains {
		r.Close()
	}
	_ = syscall.Close(fs.kernel.device)
	if watcher != nil {
		watcher.Stop()
		s.following.Wait()
		watcher.Close()
	}
}

func callerOf(h *fuse.InHeader) vfs.Caller {
	return vfs.Caller{Owner: vfs.Owner{UID: h.Uid, GID: h.Gid}, TID: h.Pid, Request: h.Unique}
}

func statusOf(err error) fuse.Status {
	if err == nil {
		return fuse.OK
	}
	// ENOSYS from the backing filesystem would switch the operation off for the whole mount.
	if errno, ok := errors.AsType[syscall.Errno](err); ok && errno == syscall.ENOSYS {
		return fuse.ENOTSUP
	} else if ok {
		return fuse.Status(errno)
	}
	return fuse.EIO
}

// on calls act with the node pinned.
func (fs *filesystem) on(id uint64, act func(*node, vfs.NodeRef) error) fuse.Status {
	n, _, o, err := fs.nodes.pin(id, "")
	if err != nil {
		return statusOf(err)
	}
	defer fs.nodes.unpin(n, false)
	if err = act(n, o); err == syscall.ESTALE && o.Gone {
		// The kernel retries only once, and a name can come and go faster than that.
		if r, removed := fs.nodes.remainsOf(n); removed && !r.Replaced {
			err = syscall.ENOENT
		}
	}
	return statusOf(err)
}

// in calls act with a folder pinned, and its entry of that name if there is one:
// the kernel revalidates a name without the lock that its rename holds.
func (fs *filesystem) in(id uint64, name string, act func(dir *node, at vfs.ChildRef) error) fuse.Status {
	pinned, dir, o, err := fs.nodes.pin(id, name)
	if err != nil {
		return statusOf(err)
	}
	defer fs.nodes.unpin(pinned, pinned == dir)
	if o.Gone {
		return statusOf(errGoneFolder)
	}
	return statusOf(act(dir, o.Child(name)))
}

// caching is in for an operation whose answer the kernel caches.
func (fs *filesystem) caching(id uint64, name string, act func(dir *node, at vfs.ChildRef, seen look) error) fuse.Status {
	return fs.in(id, name, func(dir *node, at vfs.ChildRef) error {
		path, _ := vfs.Split(at.Path)
		return act(dir, at, fs.lookIn(dir, vfs.NodeRef{Path: path, FileID: at.Folder}))
	})
}

// errGoneFolder has the kernel walk the path again, in case the host replaced the folder.
const errGoneFolder = syscall.ESTALE

func (fs *filesystem) StatFs(_ <-chan struct{}, _ *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	st, err := fs.backend.Statfs()
	*out = fuse.StatfsOut{
		Blocks: st.Blocks, Bfree: st.Bfree, Bavail: st.Bavail, Files: st.Files, Ffree: st.Ffree,
		Bsize: uint32(st.Bsize), NameLen: uint32(st.Namelen), Frsize: uint32(st.Frsize),
	}
	return statusOf(err)
}
