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

// replaying answers the helper's requests without acting, logging or keeping history. It passes on those of every other thread.
type replaying struct{ noting }

func (p replaying) isHelper(in *fuse.InHeader) bool {
	return in.Pid != 0 && in.Pid == p.replayer.thread.Load()
}

// withCall answers a request of the helper's by the call that it is making.
func (p replaying) withCall(answer func(*replayedCall) fuse.Status) fuse.Status {
	p.replayer.mu.Lock()
	defer p.replayer.mu.Unlock()
	if p.replayer.current == nil {
		return fuse.EPERM
	}
	return answer(p.replayer.current)
}

func (p replaying) GetXAttr(cancel <-chan struct{}, in *fuse.InHeader, name string, buf []byte) (uint32, fuse.Status) {
	if name != p.replayer.greeting || in.Pid == 0 {
		return p.noting.GetXAttr(cancel, in, name, buf)
	}
	p.replayer.thread.Store(in.Pid)
	return uint32(copy(buf, replay.Welcome)), fuse.OK
}

func (e hostEntry) is(dir uint64, name string) bool {
	return e.dir != nil && e.dir.id == dir && e.name == name
}

func (p replaying) Lookup(cancel <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	if !p.isHelper(in) {
		return p.lookupAndWatch(cancel, in, name, out)
	}
	// Each of these answers has a TTL of zero.
	return p.withCall(func(call *replayedCall) fuse.Status {
		switch {
		case call.Kind == replay.Create && call.entry.is(in.NodeId, name):
		case call.Kind != replay.Write && call.entry.is(in.NodeId, name):
			call.shown, call.attr = p.showOldNode(call.entry, call.FileType, in, out)
		case call.to.is(in.NodeId, name) && call.FileType != syscall.S_IFDIR && p.nodes.hasLostName(call.to.old):
			p.showOldNode(call.to, call.FileType, in, out)
		case call.to.is(in.NodeId, name):
		default:
			return p.filesystem.Lookup(cancel, in, name, out)
		}
		return fuse.OK
	})
}

// lookupAndWatch watches a directory from its lookup, which may be the only request that inotify_add_watch makes.
func (p replaying) lookupAndWatch(cancel <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	status := p.filesystem.Lookup(cancel, in, name, out)
	p.watchIfDir(status, out)
	return status
}

func (p replaying) watchIfDir(status fuse.Status, out *fuse.EntryOut) {
	if status.Ok() && out.NodeId != 0 && out.IsDir() {
		p.withNode(out.NodeId, func(n *node, o vfs.NodeRef) error {
			p.watches.add(n, o)
			return nil
		})
	}
}

// showOldNode gives the kernel the node that a name has lost, so that those who watch that file hear of it too.
func (p replaying) showOldNode(entry hostEntry, fileType uint32, in *fuse.InHeader, out *fuse.EntryOut) (*node, vfs.Attr) {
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

func (p replaying) GetAttr(cancel <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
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
func (p replaying) confirmCreation(in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	status := p.lookupAndWatch(nil, in, name, out)
	if status.Ok() && out.NodeId == 0 {
		return fuse.ENOENT
	}
	return status
}

// confirmRemoval fails unless the kernel has been given the old node. It would otherwise take a live one for removed.
func (p replaying) confirmRemoval() fuse.Status {
	return p.withCall(func(call *replayedCall) fuse.Status {
		if call.shown == nil {
			return fuse.EBUSY
		}
		return fuse.OK
	})
}

func (p replaying) Mkdir(cancel <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	if p.isHelper(&in.InHeader) {
		return p.confirmCreation(&in.InHeader, name, out)
	}
	status := p.noting.Mkdir(cancel, in, name, out)
	p.watchIfDir(status, out)
	return status
}

func (p replaying) Mknod(cancel <-chan struct{}, in *fuse.MknodIn, name string, out *fuse.EntryOut) fuse.Status {
	if p.isHelper(&in.InHeader) {
		return p.confirmCreation(&in.InHeader, name, out)
	}
	return p.noting.Mknod(cancel, in, name, out)
}

func (p replaying) Symlink(cancel <-chan struct{}, in *fuse.InHeader, target, name string, out *fuse.EntryOut) fuse.Status {
	if p.isHelper(in) {
		return p.confirmCreation(in, name, out)
	}
	return p.noting.Symlink(cancel, in, target, name, out)
}

func (p replaying) Unlink(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	if p.isHelper(in) {
		return p.confirmRemoval()
	}
	return p.noting.Unlink(cancel, in, name)
}

func (p replaying) Rmdir(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	if p.isHelper(in) {
		return p.confirmRemoval()
	}
	return p.noting.Rmdir(cancel, in, name)
}

func (p replaying) Rename(cancel <-chan struct{}, in *fuse.RenameIn, oldName, newName string) fuse.Status {
	if p.isHelper(&in.InHeader) {
		return p.confirmRemoval()
	}
	return p.noting.Rename(cancel, in, oldName, newName)
}

// Open gives the helper the handle 0, which no file has.
func (p replaying) Open(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	if p.isHelper(&in.InHeader) {
		out.OpenFlags = fuse.FOPEN_DIRECT_IO | fuse.FOPEN_KEEP_CACHE | fuse.FOPEN_NOFLUSH
		return fuse.OK
	}
	return p.noting.Open(cancel, in, out)
}

func (p replaying) SetAttr(cancel <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	if p.isHelper(&in.InHeader) {
		in.Valid = 0
		return p.filesystem.SetAttr(cancel, in, out)
	}
	return p.noting.SetAttr(cancel, in, out)
}
