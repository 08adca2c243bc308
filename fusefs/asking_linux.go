package fusefs

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// patient repeats an operation that has had to wait for a person. It waits between
// the attempts, with nothing pinned or claimed, so each attempt is judged as things then are.
type patient struct{ *filesystem }

// again is told the folders whose locks the kernel holds meanwhile, besides the request's own node.
func (p patient) again(cancel <-chan struct{}, in *fuse.InHeader, attempt func() fuse.Status, locked ...uint64) fuse.Status {
	for {
		if status := attempt(); status != fuse.Status(vfs.ErrAsked) {
			return status
		} else if err := p.await(cancel, in, append([]uint64{in.NodeId}, locked...)); err != nil {
			return statusOf(err)
		}
	}
}

func (p patient) await(cancel <-chan struct{}, in *fuse.InHeader, locked []uint64) error {
	for _, id := range locked {
		defer p.kernel.holdNames(id)()
	}
	gone, done := make(chan struct{}), make(chan struct{})
	defer close(done)
	go func(tid uint32) {
		defer close(gone)
		for again := (<-chan time.Time)(nil); ; cancel, again = nil, time.After(signalPause) {
			select {
			case <-done:
				return
			case <-p.stopping:
				return
			case <-cancel:
			case <-again:
			}
			if mustStop(tid) {
				return
			}
		}
	}(in.Pid)
	return p.backend.Await(callerOf(in), gone)
}

// signalPause is how often a caller is looked at once it has had a signal: the kernel tells only of the first.
const signalPause = 50 * time.Millisecond

// routine are the signals that can wait. Few programs expect EINTR from unlink, and Go sends itself SIGURG all the time.
const routine = 1<<(syscall.SIGCHLD-1) | 1<<(syscall.SIGURG-1) | 1<<(syscall.SIGWINCH-1) | 1<<(syscall.SIGCONT-1) |
	1<<(syscall.SIGPROF-1) | 1<<(syscall.SIGVTALRM-1) | 1<<(syscall.SIGIO-1)

// mustStop reports whether an interrupted thread has a signal that should not wait. One that is out of sight may have.
func mustStop(tid uint32) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", tid))
	signals := func(field string) uint64 {
		_, rest, _ := strings.Cut(string(status), "\n"+field+":\t")
		rest, _, _ = strings.Cut(rest, "\n")
		set, _ := strconv.ParseUint(rest, 16, 64)
		return set
	}
	return err != nil || (signals("SigPnd")|signals("ShdPnd"))&^signals("SigBlk")&^routine != 0
}

func (p patient) Open(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	return p.again(cancel, &in.InHeader, func() fuse.Status { return p.filesystem.Open(cancel, in, out) })
}

func (p patient) Create(cancel <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	return p.again(cancel, &in.InHeader, func() fuse.Status { return p.filesystem.Create(cancel, in, name, out) })
}

func (p patient) Mkdir(cancel <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	return p.again(cancel, &in.InHeader, func() fuse.Status { return p.filesystem.Mkdir(cancel, in, name, out) })
}

func (p patient) Mknod(cancel <-chan struct{}, in *fuse.MknodIn, name string, out *fuse.EntryOut) fuse.Status {
	return p.again(cancel, &in.InHeader, func() fuse.Status { return p.filesystem.Mknod(cancel, in, name, out) })
}

func (p patient) Symlink(cancel <-chan struct{}, in *fuse.InHeader, target, name string, out *fuse.EntryOut) fuse.Status {
	return p.again(cancel, in, func() fuse.Status { return p.filesystem.Symlink(cancel, in, target, name, out) })
}

func (p patient) Link(cancel <-chan struct{}, in *fuse.LinkIn, name string, out *fuse.EntryOut) fuse.Status {
	return p.again(cancel, &in.InHeader, func() fuse.Status { return p.filesystem.Link(cancel, in, name, out) })
}

func (p patient) Unlink(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return p.again(cancel, in, func() fuse.Status { return p.filesystem.Unlink(cancel, in, name) })
}

func (p patient) Rmdir(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return p.again(cancel, in, func() fuse.Status { return p.filesystem.Rmdir(cancel, in, name) })
}

func (p patient) Rename(cancel <-chan struct{}, in *fuse.RenameIn, oldName, newName string) fuse.Status {
	return p.again(cancel, &in.InHeader, func() fuse.Status { return p.filesystem.Rename(cancel, in, oldName, newName) }, in.Newdir)
}

func (p patient) SetAttr(cancel <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	return p.again(cancel, &in.InHeader, func() fuse.Status { return p.filesystem.SetAttr(cancel, in, out) })
}

func (p patient) GetXAttr(cancel <-chan struct{}, in *fuse.InHeader, name string, buf []byte) (size uint32, status fuse.Status) {
	status = p.again(cancel, in, func() (status fuse.Status) {
		size, status = p.filesystem.GetXAttr(cancel, in, name, buf)
		return status
	})
	return size, status
}

func (p patient) SetXAttr(cancel <-chan struct{}, in *fuse.SetXAttrIn, name string, value []byte) fuse.Status {
	return p.again(cancel, &in.InHeader, func() fuse.Status { return p.filesystem.SetXAttr(cancel, in, name, value) })
}

func (p patient) RemoveXAttr(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return p.again(cancel, in, func() fuse.Status { return p.filesystem.RemoveXAttr(cancel, in, name) })
}
