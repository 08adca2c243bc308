package fusefs

import (
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/sandboxfs/sandboxfs/internal/replay"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// replayedCall is a system call that the helper is making. The kernel looks its names up first, and is told how they were before the change.
type replayedCall struct {
	replay.Step
	entry, to hostEntry
	// shown is the node that the kernel was given for entry, and attr are its attributes.
	shown *node
	attr  vfs.Attr
}

// helperResponder answers the helper's requests without acting, logging or keeping history. It passes on those of every other thread.
type helperResponder struct{ ownChangeRecorder }

func (p helperResponder) isHelper(in *fuse.InHeader) bool {
	return in.Pid != 0 && in.Pid == p.replayer.thread.Load()
}

// withCall answers a request of the helper's by the call that it is making.
func (p helperResponder) withCall(answer func(*replayedCall) fuse.Status) fuse.Status {
	p.replayer.mu.Lock()
	defer p.replayer.mu.Unlock()
	if p.replayer.current == nil {
		return fuse.EPERM
	}
	return answer(p.replayer.current)
}

func (p helperResponder) GetXAttr(cancel <-chan struct{}, in *fuse.InHeader, name string, buf []byte) (uint32, fuse.Status) {
	if name != p.replayer.greeting || in.Pid == 0 {
		return p.ownChangeRecorder.GetXAttr(cancel, in, name, buf)
	}
	p.replayer.thread.Store(in.Pid)
	return uint32(copy(buf, replay.Welcome)), fuse.OK
}

func (e hostEntry) is(dir uint64, name string) bool {
	return e.dir != nil && e.dir.id == dir && e.name == name
}

func (p helperResponder) Lookup(cancel <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	if !p.isHelper(in) {
		return p.lookupAndWatch(cancel, in, name, out)
	}
	// Each of these answers has a TTL of zero.
	return p.withCall(func(call *replayedCall) fuse.Status {
		isEntry := call.entry.is(in.NodeId, name)
		isDestination := call.to.is(in.NodeId, name)
		switch {
		case isEntry && (call.Kind == replay.Remove || call.Kind == replay.Rename):
			call.shown, call.attr = p.showOldNode(call.entry, call.FileType, in, out)
		case isDestination && call.FileType != syscall.S_IFDIR && p.nodes.hasLostName(call.to.old):
			p.showOldNode(call.to, call.FileType, in, out)
		case isDestination, isEntry && call.Kind == replay.Create:
			out.NodeId = 0 // the name was free
		default:
			return p.filesystem.Lookup(cancel, in, name, out)
		}
		return fuse.OK
	})
}

// lookupAndWatch watches a directory from its lookup, which may be the only request that inotify_add_watch makes.
func (p helperResponder) lookupAndWatch(cancel <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	status := p.filesystem.Lookup(cancel, in, name, out)
	p.watchIfDir(status, out)
	return status
}

func (p helperResponder) watchIfDir(status fuse.Status, out *fuse.EntryOut) {
	if status.Ok() && out.NodeId != 0 && out.IsDir() {
		p.withNode(out.NodeId, func(n *node, o vfs.NodeRef) error {
			p.watches.add(n, o)
			return nil
		})
	}
}

// showOldNode gives the kernel the node that a name has lost, so that those who watch that file hear of it too.
func (p helperResponder) showOldNode(entry hostEntry, fileType uint32, in *fuse.InHeader, out *fuse.EntryOut) (*node, vfs.Attr) {
	n, o := p.nodes.addLookupOfLost(entry, fileType)
	// A file that is still open keeps its size, or the kernel would truncate its mappings.
	attr, err := p.backend.Stat(o)
	if err != nil || attr.Kind() != uint32(n.kind) {
		attr = vfs.Attr{FileID: n.file, Mode: uint32(n.kind) | 0o700, Owner: callerOf(in).Owner}
	}
	attr.Nlink = 1
	out.NodeId = n.id
	p.fillAttr(&out.Attr, &attr)
	return n, attr
}

// addLookupOfLost counts a lookup of the node that an entry has lost. If the kernel has none, it makes one that has no file.
func (t *nodeTable) addLookupOfLost(entry hostEntry, fileType uint32) (*node, vfs.NodeRef) {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := entry.old
	isDir := fileType == syscall.S_IFDIR
	if n == nil || !n.gone || t.byID[n.id] != n || (n.folder != nil) != isDir {
		n = t.addGone(entry.dir, entry.name, fileType)
	}
	n.lookups++
	return n, n.ref()
}

func (p helperResponder) GetAttr(cancel <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	if !p.isHelper(&in.InHeader) {
		return p.filesystem.GetAttr(cancel, in, out)
	}
	return p.withCall(func(call *replayedCall) fuse.Status {
		if call.shown == nil || call.shown.id != in.NodeId {
			return p.filesystem.GetAttr(cancel, in, out)
		}
		p.fillAttr(&out.Attr, &call.attr)
		return fuse.OK
	})
}

// confirmCreation answers with what the host has made.
func (p helperResponder) confirmCreation(in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	status := p.lookupAndWatch(nil, in, name, out)
	if status.Ok() && out.NodeId == 0 {
		return fuse.ENOENT
	}
	return status
}

// confirmRemoval fails unless the kernel has been given the old node. It would otherwise take a live one for removed.
func (p helperResponder) confirmRemoval() fuse.Status {
	return p.withCall(func(call *replayedCall) fuse.Status {
		if call.shown == nil {
			return fuse.EBUSY
		}
		return fuse.OK
	})
}

func (p helperResponder) Mkdir(cancel <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	if p.isHelper(&in.InHeader) {
		return p.confirmCreation(&in.InHeader, name, out)
	}
	status := p.ownChangeRecorder.Mkdir(cancel, in, name, out)
	p.watchIfDir(status, out)
	return status
}

func (p helperResponder) Mknod(cancel <-chan struct{}, in *fuse.MknodIn, name string, out *fuse.EntryOut) fuse.Status {
	if p.isHelper(&in.InHeader) {
		return p.confirmCreation(&in.InHeader, name, out)
	}
	return p.ownChangeRecorder.Mknod(cancel, in, name, out)
}

func (p helperResponder) Symlink(cancel <-chan struct{}, in *fuse.InHeader, target, name string, out *fuse.EntryOut) fuse.Status {
	if p.isHelper(in) {
		return p.confirmCreation(in, name, out)
	}
	return p.ownChangeRecorder.Symlink(cancel, in, target, name, out)
}

func (p helperResponder) Unlink(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	if p.isHelper(in) {
		return p.confirmRemoval()
	}
	return p.ownChangeRecorder.Unlink(cancel, in, name)
}

func (p helperResponder) Rmdir(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	if p.isHelper(in) {
		return p.confirmRemoval()
	}
	return p.ownChangeRecorder.Rmdir(cancel, in, name)
}

func (p helperResponder) Rename(cancel <-chan struct{}, in *fuse.RenameIn, oldName, newName string) fuse.Status {
	if p.isHelper(&in.InHeader) {
		return p.confirmRemoval()
	}
	return p.ownChangeRecorder.Rename(cancel, in, oldName, newName)
}

// Open gives the helper the handle 0, which no file has.
func (p helperResponder) Open(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	if p.isHelper(&in.InHeader) {
		out.OpenFlags = fuse.FOPEN_DIRECT_IO | fuse.FOPEN_KEEP_CACHE | fuse.FOPEN_NOFLUSH
		return fuse.OK
	}
	return p.ownChangeRecorder.Open(cancel, in, out)
}

func (p helperResponder) SetAttr(cancel <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	if p.isHelper(&in.InHeader) {
		in.Valid = 0
		return p.filesystem.SetAttr(cancel, in, out)
	}
	return p.ownChangeRecorder.SetAttr(cancel, in, out)
}
