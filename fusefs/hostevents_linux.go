package fusefs

// This file turns the host's changes into steps for package replay. replayedcalls_linux.go answers the helper's calls.

import (
	"crypto/rand"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/replay"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// maxQueuedChanges is the length of an inotify queue, by default. Further changes raise no event.
const maxQueuedChanges = 16384

// Replay lets programs on the mount hear of the host's changes through inotify.
type Replay struct {
	Helper *replay.Client
	// IsListed reports whether a listing would show a path. No event names any other.
	IsListed func(path string, isDir bool) bool
}

// hostEntry is a name that the host has changed. old is the node that it had, or nil.
type hostEntry struct {
	dir  *node
	name string
	old  *node
}

// hostChange is one event, or the two of a rename.
type hostChange struct {
	vfs.Event
	hostEntry
	// from is set if the entry was renamed.
	from *hostEntry
	// wasUnbacked says that the mount showed the entry before the backing directory had it.
	wasUnbacked bool
}

// replayer has the state of the replaying.
type replayer struct {
	queue chan hostChange
	// greeting is a name that only the helper is told, and thread is the one that has asked for it.
	greeting string
	thread   atomic.Uint32

	mu      sync.Mutex // guards current and its value
	current *replayedCall
}

func newReplayer() *replayer {
	return &replayer{queue: make(chan hostChange, maxQueuedChanges), greeting: "system." + rand.Text()}
}

// canReplay reports whether an event is about an entry that was created or removed, or a file that was modified.
func canReplay(e vfs.Event) bool {
	isWrite := e.What == vfs.Modified && !e.IsDir
	return e.Name != "" && (isWrite || e.What == vfs.Created || e.What == vfs.Removed)
}

// noteHostChange is called for an event before the node table is brought in line with it.
func (b *batch) noteHostChange(dir *node, e vfs.Event) {
	if b.replayer == nil || !canReplay(e) {
		return
	}
	entry := hostEntry{dir: dir, name: e.Name, old: b.nodes.child(dir, e.Name)}
	wasUnbacked := e.What == vfs.Created && b.nodes.takeUnbacked(entry.old)
	if b.own.has(dir, e.Name, entry.old) {
		return
	}
	if n := len(b.changes); n > 0 && e.Cookie != 0 && b.changes[n-1].Cookie == e.Cookie && e.What == vfs.Created {
		from := b.changes[n-1].hostEntry
		b.changes[n-1] = hostChange{Event: e, hostEntry: entry, from: &from}
		return
	}
	b.changes = append(b.changes, hostChange{Event: e, hostEntry: entry, wasUnbacked: wasUnbacked})
}

// queueHostChanges is called once the caches are right, so that a program which hears of a change sees it.
func (b *batch) queueHostChanges() {
	for _, change := range b.changes {
		select {
		case b.replayer.queue <- change:
		default:
		}
	}
}

// replayChanges returns when the server stops, or the helper has gone.
func (fs *filesystem) replayChanges() {
	greet := sync.OnceValue(func() error {
		return fs.options.Replay.Helper.Do(replay.Step{Kind: replay.Greet, Name: fs.replayer.greeting})
	})
	for {
		select {
		case <-fs.stopping:
			return
		case change := <-fs.replayer.queue:
			if greet() != nil {
				return
			}
			for _, call := range fs.callsFor(change) {
				fs.perform(call)
			}
		}
	}
}

// listedDir gives the path of an entry's directory, and reports whether the entry may be named.
func (fs *filesystem) listedDir(entry *hostEntry, isDir bool) (string, bool) {
	if entry == nil {
		return "", false
	}
	fs.nodes.mu.Lock()
	dir := entry.dir.ref()
	fs.nodes.mu.Unlock()
	return dir.Path, !dir.Gone && fs.options.Replay.IsListed(vfs.Join(dir.Path, entry.name), isDir)
}

func (fs *filesystem) callsFor(c hostChange) (calls []*replayedCall) {
	dir, isListed := fs.listedDir(&c.hostEntry, c.IsDir)
	fromDir, isFromListed := fs.listedDir(c.from, c.IsDir)
	var fileType uint32 = syscall.S_IFREG
	if c.IsDir {
		fileType = syscall.S_IFDIR
	}
	add := func(kind replay.Kind, dir string, entry hostEntry) *replayedCall {
		call := &replayedCall{Step: replay.Step{Kind: kind, Dir: dir, Name: entry.name, FileType: fileType, IsClosed: c.IsClosed}, entry: entry}
		calls = append(calls, call)
		return call
	}
	switch {
	case isFromListed && isListed:
		call := add(replay.Rename, fromDir, *c.from)
		call.ToDir = dir
		call.ToName = c.name
		call.to = c.hostEntry
		if c.IsDir {
			// The rename has cut off any working directory under the new name. A lookup connects it again.
			add(replay.Stat, dir, c.hostEntry)
		}
	case isFromListed:
		add(replay.Remove, fromDir, *c.from)
	case isListed && c.What == vfs.Removed:
		add(replay.Remove, dir, c.hostEntry)
	case c.wasUnbacked && !fs.nodes.hasLostName(c.old):
		// Inside, nothing has been created. Repeating the call would also detach the mounts beneath the name.
	case isListed && c.What == vfs.Created:
		if fs.nodes.hasLostName(c.old) {
			add(replay.Remove, dir, c.hostEntry) // for those who watch the file that was replaced
		}
		add(replay.Create, dir, c.hostEntry)
	}
	if isListed && c.IsWritten && !c.IsDir {
		add(replay.Write, dir, c.hostEntry)
	}
	return calls
}

func (fs *filesystem) perform(call *replayedCall) {
	switch call.Kind {
	case replay.Create, replay.Write:
		status := fs.withChild(call.entry.dir.id, call.Name, func(_ *node, at vfs.ChildRef) error {
			attr, err := fs.backend.Peek(at)
			call.FileType = attr.Kind()
			return err
		})
		if !status.Ok() || call.Kind == replay.Write && call.FileType != syscall.S_IFREG {
			return
		}
	case replay.Remove, replay.Rename:
		// The call needs a lookup, which would cut off a working directory in a new directory of the same name.
		if n := fs.nodes.child(call.entry.dir, call.Name); n != nil && n.folder != nil {
			return
		}
		fs.kernel.expireName(call.entry.dir.id, call.Name)
	}
	fs.replayer.setCurrent(call)
	defer fs.replayer.setCurrent(nil)
	_ = fs.options.Replay.Helper.Do(call.Step) // the helper goes only with the mount
}

func (r *replayer) setCurrent(call *replayedCall) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.current = call
}

// takeUnbacked returns and clears n.unbacked. n may be nil.
func (t *nodeTable) takeUnbacked(n *node) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n == nil {
		return false
	}
	was := n.unbacked
	n.unbacked = false
	return was
}

func (t *nodeTable) hasLostName(n *node) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return n != nil && n.gone
}
