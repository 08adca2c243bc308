package fusefs

import (
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

func (fs *filesystem) Mkdir(_ <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	return fs.make(&in.InHeader, name, vfs.CreateSpec{Mode: in.Mode&^syscall.S_IFMT | syscall.S_IFDIR, Umask: in.Umask}, out)
}

func (fs *filesystem) Mknod(_ <-chan struct{}, in *fuse.MknodIn, name string, out *fuse.EntryOut) fuse.Status {
	return fs.make(&in.InHeader, name, vfs.CreateSpec{Mode: in.Mode, Umask: in.Umask}, out)
}

func (fs *filesystem) Symlink(_ <-chan struct{}, in *fuse.InHeader, target, name string, out *fuse.EntryOut) fuse.Status {
	return fs.make(in, name, vfs.CreateSpec{Mode: syscall.S_IFLNK, Target: target}, out)
}

func (fs *filesystem) make(in *fuse.InHeader, name string, n vfs.CreateSpec, out *fuse.EntryOut) fuse.Status {
	return fs.caching(in.NodeId, name, func(dir *node, at vfs.ChildRef, seen look) error {
		attr, err := fs.backend.Make(callerOf(in), at, n)
		if err == nil {
			fs.fillNewEntry(out, dir, name, &attr, seen)
		}
		return err
	})
}

// fillNewEntry never hands back the node of an earlier file of that name, which
// the host has removed and whose inode number has come round again.
func (fs *filesystem) fillNewEntry(out *fuse.EntryOut, dir *node, name string, attr *vfs.Attr, seen look) *node {
	fs.nodes.absent(dir, name, fs.nodes.child(dir, name))
	n := fs.fillEntry(out, dir, name, attr, seen)
	fs.nodes.mu.Lock()
	defer fs.nodes.mu.Unlock()
	// A volatile file may not be in the watched tree, so the next event for its name need not be about it.
	n.made = seen.lifetime() == untilTold && !attr.Volatile
	return n
}

func (fs *filesystem) Link(_ <-chan struct{}, in *fuse.LinkIn, name string, out *fuse.EntryOut) fuse.Status {
	old, fresh := &place{id: in.Oldnodeid}, &place{id: in.NodeId, name: name}
	return fs.claiming(func() error {
		if _, removed := fs.nodes.remainsOf(old.node); old.Gone && !removed {
			return syscall.ESTALE // the name may well exist, so have it looked up again
		}
		attr, err := fs.backend.Link(callerOf(&in.InHeader), old.NodeRef, fresh.at())
		if err == nil {
			fs.fillNewEntry(out, fresh.node, name, &attr, look{})
			fs.expire(old.node)
		}
		return err
	}, old, fresh)
}

func (fs *filesystem) claiming(act func() error, places ...*place) fuse.Status {
	if err := fs.nodes.claim(places...); err != nil {
		return statusOf(err)
	}
	defer fs.nodes.release(places...)
	return statusOf(act())
}

func (fs *filesystem) Unlink(_ <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return fs.remove(in, name, false)
}

func (fs *filesystem) Rmdir(_ <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return fs.remove(in, name, true)
}

func (fs *filesystem) remove(in *fuse.InHeader, name string, isDir bool) fuse.Status {
	p := &place{id: in.NodeId, name: name}
	return fs.claiming(func() error {
		left, err := fs.backend.Remove(callerOf(in), p.at(), isDir)
		if err == nil {
			fs.nodes.removed(p, left)
		}
		return err
	}, p)
}

func (fs *filesystem) Rename(_ <-chan struct{}, in *fuse.RenameIn, oldName, newName string) fuse.Status {
	from, to := &place{id: in.NodeId, name: oldName}, &place{id: in.Newdir, name: newName}
	var retreated []uint64
	status := fs.claiming(func() error {
		fs.expireIfUnwatched(from, to)
		if in.Flags&unix.RENAME_EXCHANGE != 0 {
			fs.expireIfUnwatched(to, from)
		}
		done, err := fs.backend.Rename(callerOf(&in.InHeader), from.at(), to.at(), in.Flags)
		if err != nil {
			return err
		}
		if done.Replaced != nil {
			fs.nodes.removed(to, *done.Replaced)
		} else if in.Flags&unix.RENAME_EXCHANGE == 0 {
			fs.nodes.absent(to.node, newName, to.entry)
		}
		retreated = fs.nodes.swap(from, to, done.PolicyChanged)
		return nil
	}, from, to)
	// Cached listings travel with their folders, and would outlive the rules that let them through.
	for _, id := range retreated {
		fs.kernel.dropContent(id)
	}
	return status
}

// expireIfUnwatched is for an entry that takes a long lifetime to a folder where nothing would end it.
func (fs *filesystem) expireIfUnwatched(from, to *place) {
	if fs.lookIn(to.node, to.NodeRef).folder == nil && from.node.folder.look().folder != nil {
		time.AfterFunc(briefly, func() { fs.kernel.dropName(to.id, to.name) })
	}
}

func (fs *filesystem) FsyncDir(_ <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	return fs.on(in.NodeId, func(_ *node, o vfs.NodeRef) error {
		if o.Gone {
			return nil
		}
		return fs.backend.SyncDir(o.Path)
	})
}
