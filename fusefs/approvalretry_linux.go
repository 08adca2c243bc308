package fusefs

import (
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/sandboxfs/sandboxfs/internal/base/procstatus"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// approvalRetry wraps the operations that can need approval, and repeats them once a person has answered.
// It waits between attempts, with nothing pinned or claimed, so each attempt is authorized against the current tree.
type approvalRetry struct{ *filesystem }

// retry calls attempt until it no longer needs approval. locked lists the directories
// whose locks the kernel holds during the request, besides the request's own node.
func (p approvalRetry) retry(cancel <-chan struct{}, in *fuse.InHeader, attempt func() fuse.Status, locked ...uint64) fuse.Status {
	for {
		status := attempt()
		if status != fuse.Status(vfs.ErrRetry) {
			return status
		}
		if err := p.await(cancel, in, append([]uint64{in.NodeId}, locked...)); err != nil {
			return statusOf(err)
		}
	}
}

// await waits for a person's answer, and defers the invalidation of names in the locked directories meanwhile.
func (p approvalRetry) await(cancel <-chan struct{}, in *fuse.InHeader, locked []uint64) error {
	for _, id := range locked {
		resume := p.kernel.deferInvalidations(id)
		defer resume()
	}
	gone := make(chan struct{})
	done := make(chan struct{})
	defer close(done)
	tid := in.Pid
	go func() {
		defer close(gone)
		p.waitForInterrupt(tid, cancel, done)
	}()
	return p.backend.Await(callerOf(in), gone)
}

// waitForInterrupt returns when thread tid has a signal that cannot wait, the server stops, or done is closed.
func (p approvalRetry) waitForInterrupt(tid uint32, cancel, done <-chan struct{}) {
	var poll <-chan time.Time
	for {
		select {
		case <-done:
			return
		case <-p.stopping:
			return
		case <-cancel:
		case <-poll:
		}
		if mustStop(tid) {
			return
		}
		cancel = nil // it stays closed, so poll from now on
		poll = time.After(signalPollInterval)
	}
}

// signalPollInterval is how often an interrupted caller's signals are checked. The kernel reports only the first signal.
const signalPollInterval = 50 * time.Millisecond

// deferrableSignals do not end a wait for approval. Few programs expect EINTR from unlink, and Go sends itself SIGURG all the time.
const deferrableSignals = 1<<(syscall.SIGCHLD-1) | 1<<(syscall.SIGURG-1) | 1<<(syscall.SIGWINCH-1) | 1<<(syscall.SIGCONT-1) |
	1<<(syscall.SIGPROF-1) | 1<<(syscall.SIGVTALRM-1) | 1<<(syscall.SIGIO-1)

// mustStop reports whether an interrupted thread has a pending signal that is neither blocked nor deferrable.
// If the thread's status cannot be read, it assumes so.
func mustStop(tid uint32) bool {
	status, err := procstatus.Read(int(tid))
	if err != nil {
		return true
	}
	return status.DeliverableSignals()&^deferrableSignals != 0
}

func (p approvalRetry) Open(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	return p.retry(cancel, &in.InHeader, func() fuse.Status { return p.filesystem.Open(cancel, in, out) })
}

func (p approvalRetry) Create(cancel <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	return p.retry(cancel, &in.InHeader, func() fuse.Status { return p.filesystem.Create(cancel, in, name, out) })
}

func (p approvalRetry) Mkdir(cancel <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	return p.retry(cancel, &in.InHeader, func() fuse.Status { return p.filesystem.Mkdir(cancel, in, name, out) })
}

func (p approvalRetry) Mknod(cancel <-chan struct{}, in *fuse.MknodIn, name string, out *fuse.EntryOut) fuse.Status {
	return p.retry(cancel, &in.InHeader, func() fuse.Status { return p.filesystem.Mknod(cancel, in, name, out) })
}

func (p approvalRetry) Symlink(cancel <-chan struct{}, in *fuse.InHeader, target, name string, out *fuse.EntryOut) fuse.Status {
	return p.retry(cancel, in, func() fuse.Status { return p.filesystem.Symlink(cancel, in, target, name, out) })
}

func (p approvalRetry) Link(cancel <-chan struct{}, in *fuse.LinkIn, name string, out *fuse.EntryOut) fuse.Status {
	return p.retry(cancel, &in.InHeader, func() fuse.Status { return p.filesystem.Link(cancel, in, name, out) })
}

func (p approvalRetry) Unlink(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return p.retry(cancel, in, func() fuse.Status { return p.filesystem.Unlink(cancel, in, name) })
}

func (p approvalRetry) Rmdir(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return p.retry(cancel, in, func() fuse.Status { return p.filesystem.Rmdir(cancel, in, name) })
}

func (p approvalRetry) Rename(cancel <-chan struct{}, in *fuse.RenameIn, oldName, newName string) fuse.Status {
	return p.retry(cancel, &in.InHeader, func() fuse.Status { return p.filesystem.Rename(cancel, in, oldName, newName) }, in.Newdir)
}

func (p approvalRetry) SetAttr(cancel <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	return p.retry(cancel, &in.InHeader, func() fuse.Status { return p.filesystem.SetAttr(cancel, in, out) })
}

func (p approvalRetry) GetXAttr(cancel <-chan struct{}, in *fuse.InHeader, name string, buf []byte) (size uint32, status fuse.Status) {
	status = p.retry(cancel, in, func() (status fuse.Status) {
		size, status = p.filesystem.GetXAttr(cancel, in, name, buf)
		return status
	})
	return size, status
}

func (p approvalRetry) SetXAttr(cancel <-chan struct{}, in *fuse.SetXAttrIn, name string, value []byte) fuse.Status {
	return p.retry(cancel, &in.InHeader, func() fuse.Status { return p.filesystem.SetXAttr(cancel, in, name, value) })
}

func (p approvalRetry) RemoveXAttr(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return p.retry(cancel, in, func() fuse.Status { return p.filesystem.RemoveXAttr(cancel, in, name) })
}
