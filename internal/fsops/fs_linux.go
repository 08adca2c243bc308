package fsops

import (
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/enforce"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// reservedDescriptors are kept for history, the log and requests under way, however many files the sandbox opens.
const reservedDescriptors = 128

// FS is the fusefs.Backend of one tree. It is safe for concurrent use.
type FS struct {
	enforcer   *enforce.Enforcer
	tree       *tree.Tree
	handles    handleTable
	walIndexes walIndexes
	// firstReserved is the lowest descriptor number of the reserve.
	firstReserved int
}

// New serves the tree of e.
func New(e *enforce.Enforcer) *FS {
	limit := unix.Rlimit{Cur: 1 << 20}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // it cannot fail for this resource
	descriptors := int(min(limit.Cur, 1<<30))
	return &FS{enforcer: e, tree: e.Tree(), firstReserved: descriptors - min(reservedDescriptors, descriptors/4)}
}

// Enforcer gives the tree's enforcer.
func (fs *FS) Enforcer() *enforce.Enforcer { return fs.enforcer }

// Await waits on behalf of a request that got vfs.ErrRetry.
func (fs *FS) Await(c vfs.Caller, gone <-chan struct{}) error { return fs.enforcer.Await(c, gone) }

// Finish does what was put off until a request holds no lock.
func (fs *FS) Finish(request uint64) { fs.enforcer.Finish(request) }

// SyncDir makes a directory's entries durable.
func (fs *FS) SyncDir(dir string) error { return fs.tree.SyncDir(dir) }

// Statfs describes the backing filesystem.
func (fs *FS) Statfs() (unix.Statfs_t, error) { return fs.tree.Statfs() }

// Watch reports changes to the tree.
func (fs *FS) Watch() (vfs.Watcher, error) {
	watcher, err := fs.tree.Watch()
	if err != nil {
		return nil, err
	}
	return watcher, nil
}

// checkDescriptors comes before opening anything that stays open. The kernel hands out
// the lowest free number, so those at the top stay free as long as this refuses.
func (fs *FS) checkDescriptors() error {
	if next, err := fs.tree.NextDescriptor(); err != nil || next >= fs.firstReserved {
		return syscall.EMFILE
	}
	return nil
}
