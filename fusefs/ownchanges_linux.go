package fusefs

import (
	"maps"
	"sync"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
)

// maxOwnChanges bounds the table while the watcher is blocked.
const maxOwnChanges = 1 << 16

// ownChanges tells the mount's changes from the host's, which inotify does not. The kernel has raised the events for the mount's already.
// A host's change to an entry that the mount has only just changed passes for the mount's.
//
// A system call queues its event before it returns. So a change is remembered until the watcher has handled a batch
// that was begun after the change ended, however late that is.
type ownChanges struct {
	// wake makes the watcher handle a batch soon, even if there is no event.
	wake func()

	mu      sync.Mutex // guards the fields below
	changes map[changeKey]ownChange
	// writers counts each node's handles that can write.
	writers map[uint64]int
	// batch is the number of the batch that the watcher is waiting for or handling.
	batch uint64
}

// changeKey is a name in a directory or, if name is "", a node.
type changeKey struct {
	id   uint64
	name string
}

// ownChange describes the mount's changes to one entry.
type ownChange struct {
	underWay int
	// endedIn is the value that ownChanges.batch had when the latest one ended.
	endedIn uint64
}

func newOwnChanges(wake func()) *ownChanges {
	return &ownChanges{wake: wake, changes: map[changeKey]ownChange{}, writers: map[uint64]int{}}
}

// during notes a change, which is under way until the result is called.
func (o *ownChanges) during(id uint64, name string) (done func()) {
	key := changeKey{id, name}
	o.count(key, 1)
	return func() { o.count(key, -1) }
}

func (o *ownChanges) count(key changeKey, delta int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.changes) == 0 {
		o.wake() // a change that fails raises no event, and must be forgotten all the same
	}
	if len(o.changes) >= maxOwnChanges {
		maps.DeleteFunc(o.changes, func(_ changeKey, c ownChange) bool { return c.underWay == 0 })
	}
	o.changes[key] = ownChange{underWay: o.changes[key].underWay + delta, endedIn: o.batch}
}

func (o *ownChanges) addWriters(id uint64, count int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.writers[id] += count
	if o.writers[id] <= 0 {
		delete(o.writers, id)
	}
}

// endBatch forgets the changes whose events have been handled.
func (o *ownChanges) endBatch() {
	o.mu.Lock()
	defer o.mu.Unlock()
	maps.DeleteFunc(o.changes, func(_ changeKey, c ownChange) bool { return c.underWay == 0 && c.endedIn < o.batch })
	o.batch++
	if len(o.changes) > 0 {
		o.wake()
	}
}

// has reports whether the mount may have caused an event for a name. n is the name's node, or nil.
func (o *ownChanges) has(dir *node, name string, n *node) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, found := o.changes[changeKey{dir.id, name}]; found || n == nil {
		return found
	}
	_, found := o.changes[changeKey{id: n.id}]
	return found || o.writers[n.id] > 0
}

// ownChangeRecorder wraps the operations that change something, and notes each in filesystem.own.
type ownChangeRecorder struct{ approvalRetry }

func writes(flags uint32) bool { return flags&syscall.O_ACCMODE != syscall.O_RDONLY }

func (p ownChangeRecorder) Open(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	if !writes(in.Flags) {
		return p.approvalRetry.Open(cancel, in, out)
	}
	p.own.addWriters(in.NodeId, 1)
	status := p.approvalRetry.Open(cancel, in, out)
	if !status.Ok() {
		p.own.addWriters(in.NodeId, -1)
	}
	return status
}

func (p ownChangeRecorder) Create(cancel <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	defer p.own.during(in.NodeId, name)()
	status := p.approvalRetry.Create(cancel, in, name, out)
	if status.Ok() && writes(in.Flags) {
		p.own.addWriters(out.NodeId, 1)
	}
	return status
}

func (p ownChangeRecorder) Release(cancel <-chan struct{}, in *fuse.ReleaseIn) {
	if writes(in.Flags) && p.handles.get(in.Fh) != nil {
		defer p.own.during(in.NodeId, "")()
		p.own.addWriters(in.NodeId, -1)
	}
	p.approvalRetry.Release(cancel, in)
}

func (p ownChangeRecorder) Mkdir(cancel <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	defer p.own.during(in.NodeId, name)()
	return p.approvalRetry.Mkdir(cancel, in, name, out)
}

func (p ownChangeRecorder) Mknod(cancel <-chan struct{}, in *fuse.MknodIn, name string, out *fuse.EntryOut) fuse.Status {
	defer p.own.during(in.NodeId, name)()
	return p.approvalRetry.Mknod(cancel, in, name, out)
}

func (p ownChangeRecorder) Symlink(cancel <-chan struct{}, in *fuse.InHeader, target, name string, out *fuse.EntryOut) fuse.Status {
	defer p.own.during(in.NodeId, name)()
	return p.approvalRetry.Symlink(cancel, in, target, name, out)
}

func (p ownChangeRecorder) Link(cancel <-chan struct{}, in *fuse.LinkIn, name string, out *fuse.EntryOut) fuse.Status {
	defer p.own.during(in.NodeId, name)()
	return p.approvalRetry.Link(cancel, in, name, out)
}

func (p ownChangeRecorder) Unlink(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	defer p.own.during(in.NodeId, name)()
	return p.approvalRetry.Unlink(cancel, in, name)
}

func (p ownChangeRecorder) Rmdir(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	defer p.own.during(in.NodeId, name)()
	return p.approvalRetry.Rmdir(cancel, in, name)
}

func (p ownChangeRecorder) Rename(cancel <-chan struct{}, in *fuse.RenameIn, oldName, newName string) fuse.Status {
	defer p.own.during(in.NodeId, oldName)()
	defer p.own.during(in.Newdir, newName)()
	return p.approvalRetry.Rename(cancel, in, oldName, newName)
}

func (p ownChangeRecorder) SetAttr(cancel <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	defer p.own.during(in.NodeId, "")()
	return p.approvalRetry.SetAttr(cancel, in, out)
}

func (p ownChangeRecorder) SetXAttr(cancel <-chan struct{}, in *fuse.SetXAttrIn, name string, value []byte) fuse.Status {
	defer p.own.during(in.NodeId, "")()
	return p.approvalRetry.SetXAttr(cancel, in, name, value)
}

func (p ownChangeRecorder) RemoveXAttr(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	defer p.own.during(in.NodeId, "")()
	return p.approvalRetry.RemoveXAttr(cancel, in, name)
}
