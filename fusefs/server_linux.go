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

// Options configure a mount.
type Options struct {
	// ShowAs, if not nil, is shown as the owner of every file.
	ShowAs *vfs.Owner
	// Warn receives what the operator should know of. It must be set.
	Warn func(message string)
	// Replay may be nil.
	Replay *Replay
}

// maxTransfer is the largest read or write, and the most that the kernel allows by default.
const maxTransfer = 1 << 20

// Server serves one mount.
type Server struct {
	fs          *filesystem
	transport   *transport
	hostWatcher sync.WaitGroup
}

// filesystem answers the kernel's requests. The embedded default answers the rest, such as statx,
// with ENOSYS, which the kernel remembers. Each table has its own lock, and the plain fields never change after Serve.
type filesystem struct {
	fuse.RawFileSystem
	backend Backend
	options Options
	rootDev uint64
	kernel  kernel
	watches watchTable
	// own is nil if there is no watcher.
	own *ownChanges
	// replayer is nil unless there is a watcher, and Options.Replay is set.
	replayer *replayer
	// passthrough is true for a server that runs as root, until the kernel refuses a backing file.
	passthrough atomic.Bool
	// freeMemory returns memory to the OS after the kernel has forgotten many nodes. An idle program does not collect garbage.
	freeMemory *time.Timer
	nodes      *nodeTable
	handles    handleTable
	locks      lockTable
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
	fs.freeMemory = time.AfterFunc(math.MaxInt64, debug.FreeOSMemory)
	fs.passthrough.Store(os.Geteuid() == 0)
	fs.watches = watchTable{warn: options.Warn, nodes: map[int32][]*node{}, limit: watchLimit()}
	if a, ok := backend.(listingNotifier); ok {
		a.OnListingChange(fs.dropListingAt)
	}
	s := &Server{fs: fs}
	var handler fuse.RawFileSystem = approvalRetry{fs}
	fs.watches.watcher, err = backend.Watch()
	if err != nil {
		options.Warn(fmt.Sprintf("cannot watch for the host's edits (%v), so files are cached for only a second and will be slower; "+
			"raise fs.inotify.max_user_instances", err))
	} else {
		fs.own = newOwnChanges(fs.watches.watcher.Wake)
		if options.Replay != nil {
			fs.replayer = newReplayer()
			handler = helperResponder{ownChangeRecorder{approvalRetry{fs}}}
			go fs.replayChanges()
		}
		s.hostWatcher.Go(fs.watchHost)
	}
	s.transport, err = startTransport(device, fuse.NewProtocolServer(handler, fs.protocolOptions()), backend.Finish)
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot start the FUSE session: %w", err)
	}
	return s, nil
}

func (fs *filesystem) protocolOptions() *fuse.MountOptions {
	// Passthrough to overlayfs needs a stack depth of 2. That is the kernel's limit, so no overlay can then be put on this mount.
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
	fs := s.fs
	watcher := fs.watches.watcher
	close(fs.stopping)
	fs.kernel.stop()
	if s.transport != nil {
		s.transport.stop()
	}
	fs.freeMemory.Stop()
	fs.locks.closeAll()
	fs.handles.closeAll()
	for _, r := range fs.nodes.unlinked {
		r.Close()
	}
	_ = syscall.Close(fs.kernel.device)
	if watcher != nil {
		watcher.Stop()
		s.hostWatcher.Wait()
		watcher.Close()
	}
}

func callerOf(h *fuse.InHeader) vfs.Caller {
	return vfs.Caller{Owner: vfs.Owner{UID: h.Uid, GID: h.Gid}, TID: h.Pid, Request: h.Unique}
}

// statusOf converts an error to a FUSE status. An error without an errno becomes EIO.
func statusOf(err error) fuse.Status {
	if err == nil {
		return fuse.OK
	}
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		return fuse.EIO
	}
	// ENOSYS from the backing filesystem would switch the operation off for the whole mount.
	if errno == syscall.ENOSYS {
		return fuse.ENOTSUP
	}
	return fuse.Status(errno)
}

// withNode calls act with the node pinned.
func (fs *filesystem) withNode(id uint64, act func(*node, vfs.NodeRef) error) fuse.Status {
	pinned, n, o, err := fs.nodes.pin(id, "")
	if err != nil {
		return statusOf(err)
	}
	defer fs.nodes.unpin(pinned, n, "")
	err = act(n, o)
	if err == syscall.ESTALE && o.Gone {
		// The kernel retries ESTALE only once, and a name can be created and removed again faster than that.
		if r, unlinked := fs.nodes.unlinkedState(n); unlinked && !r.Replaced {
			err = syscall.ENOENT
		}
	}
	return statusOf(err)
}

// withChild calls act with a directory and its entry name pinned. The entry needs a pin of its own,
// because the kernel revalidates a name without taking the lock that a rename holds.
func (fs *filesystem) withChild(id uint64, name string, act func(dir *node, at vfs.ChildRef) error) fuse.Status {
	pinned, dir, o, err := fs.nodes.pin(id, name)
	if err != nil {
		return statusOf(err)
	}
	defer fs.nodes.unpin(pinned, dir, name)
	if o.Gone {
		return statusOf(errGoneFolder)
	}
	return statusOf(act(dir, o.Child(name)))
}

// withCacheToken is withChild for an operation whose reply the kernel caches. It takes the token before act runs.
func (fs *filesystem) withCacheToken(id uint64, name string, act func(dir *node, at vfs.ChildRef, token cacheToken) error) fuse.Status {
	return fs.withChild(id, name, func(dir *node, at vfs.ChildRef) error {
		path, _ := vfs.Split(at.Path)
		return act(dir, at, fs.dirToken(dir, vfs.NodeRef{Path: path, FileID: at.Folder}))
	})
}

// errGoneFolder is the error for an entry of a removed directory. It makes the kernel walk the path again, in case the host replaced the directory.
const errGoneFolder = syscall.ESTALE

func (fs *filesystem) StatFs(_ <-chan struct{}, _ *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	st, err := fs.backend.Statfs()
	*out = fuse.StatfsOut{
		Blocks: st.Blocks, Bfree: st.Bfree, Bavail: st.Bavail, Files: st.Files, Ffree: st.Ffree,
		Bsize: uint32(st.Bsize), NameLen: uint32(st.Namelen), Frsize: uint32(st.Frsize),
	}
	return statusOf(err)
}
