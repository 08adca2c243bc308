package fusefs

import (
	"maps"
	"sync"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
)

const (
	// eventDelay is more than the time between a change and the reading of its event, when the watcher was idle.
	eventDelay = 30 * time.Millisecond
	// busyGap is the longest time between two batches of events for which the watcher counts as busy.
	busyGap = 250 * time.Millisecond
	// maxOwnChanges bounds the table where changes raise no event.
	maxOwnChanges = 1 << 16
)

// ownChanges tells the mount's changes from the host's, which inotify does not. The kernel has raised the events for the mount's already.
// A host's change to an entry that the mount has only just changed passes for the mount's.
type ownChanges struct {
	mu sync.Mutex // guards the fields below
	// latest has the time of each entry's latest change.
	latest map[changeKey]time.Time
	// writers counts each node's handles that can write.
	writers map[uint64]int
	// lastBatch is when the watcher last read events. A change before horizon has had its event in an earlier batch.
	lastBatch, horizon time.Time
}

// changeKey is a name in a directory or, if name is "", a node.
type changeKey struct {
	id   uint64
	name string
}

func (o *ownChanges) note(id uint64, name string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.latest == nil || len(o.latest) == maxOwnChanges {
		o.latest = map[changeKey]time.Time{}
	}
	o.latest[changeKey{id, name}] = time.Now()
}

// during notes a change now, and again when the result is called. Its event may be read at any time between.
func (o *ownChanges) during(id uint64, name string) (done func()) {
	o.note(id, name)
	return func() { o.note(id, name) }
}

func (o *ownChanges) addWriters(id uint64, count int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.writers == nil {
		o.writers = map[uint64]int{}
	}
	o.writers[id] += count
	if o.writers[id] <= 0 {
		delete(o.writers, id)
	}
}

// beginBatch forgets the changes whose events have been handled.
func (o *ownChanges) beginBatch() {
	o.mu.Lock()
	defer o.mu.Unlock()
	now := time.Now()
	o.horizon = now.Add(-eventDelay)
	if now.Sub(o.lastBatch) < busyGap && o.lastBatch.Before(o.horizon) {
		o.horizon = o.lastBatch
	}
	o.lastBatch = now
	maps.DeleteFunc(o.latest, func(_ changeKey, at time.Time) bool { return at.Before(o.horizon) })
}

// has reports whether the mount may have caused an event for a name. n is the name's node, or nil.
func (o *ownChanges) has(dir *node, name string, n *node) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, found := o.latest[changeKey{dir.id, name}]; found || n == nil {
		return found
	}
	_, found := o.latest[changeKey{id: n.id}]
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
	isWriter := writes(in.Flags) && p.handles.get(in.Fh) != nil
	p.approvalRetry.Release(cancel, in)
	if isWriter {
		p.own.note(in.NodeId, "")
		p.own.addWriters(in.NodeId, -1)
	}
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
