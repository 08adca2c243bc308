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
	return fs.withCacheToken(in.NodeId, name, func(dir *node, at vfs.ChildRef, token cacheToken) error {
		attr, err := fs.backend.Make(callerOf(in), at, n)
		if err == nil {
			fs.fillNewEntry(out, dir, name, &attr, token)
		}
		return err
	})
}

// fillNewEntry is fillEntry for a file that the mount has just created. It always makes a new node,
// because the host may have removed an earlier file of that name whose inode number has now been reused.
func (fs *filesystem) fillNewEntry(out *fuse.EntryOut, dir *node, name string, attr *vfs.Attr, token cacheToken) *node {
	fs.nodes.detachIfCurrent(dir, name, fs.nodes.child(dir, name))
	n := fs.fillEntry(out, dir, name, attr, token)
	fs.nodes.mu.Lock()
	defer fs.nodes.mu.Unlock()
	// A volatile file may not be in the watched tree, so the next event for its name need not be about it.
	n.createPending = token.ttl() == watchedTTL && !attr.Volatile
	return n
}

func (fs *filesystem) Link(_ <-chan struct{}, in *fuse.LinkIn, name string, out *fuse.EntryOut) fuse.Status {
	old := &lockTarget{id: in.Oldnodeid}
	fresh := &lockTarget{id: in.NodeId, name: name}
	return fs.withClaim(func() error {
		if _, removed := fs.nodes.unlinkedState(old.node); old.Gone && !removed {
			return syscall.ESTALE // the name may well exist, so have it looked up again
		}
		attr, err := fs.backend.Link(callerOf(&in.InHeader), old.NodeRef, fresh.at())
		if err == nil {
			fs.nodes.recordFirstLink(old.node)
			fs.fillNewEntry(out, fresh.node, name, &attr, cacheToken{})
			fs.expireAttrs(old.node)
		}
		return err
	}, old, fresh)
}

// withClaim calls act with the targets claimed.
func (fs *filesystem) withClaim(act func() error, targets ...*lockTarget) fuse.Status {
	if err := fs.nodes.claim(targets...); err != nil {
		return statusOf(err)
	}
	defer fs.nodes.release(targets...)
	return statusOf(act())
}

func (fs *filesystem) Unlink(_ <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return fs.remove(in, name, syscall.S_IFREG)
}

func (fs *filesystem) Rmdir(_ <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return fs.remove(in, name, syscall.S_IFDIR)
}

// remove serves rmdir if kind is S_IFDIR, and otherwise unlink.
func (fs *filesystem) remove(in *fuse.InHeader, name string, kind uint32) fuse.Status {
	isDir := kind == syscall.S_IFDIR
	p := &lockTarget{id: in.NodeId, name: name}
	return fs.withClaim(func() error {
		left, err := fs.backend.Remove(callerOf(in), p.at(), isDir)
		if err == nil {
			fs.nodes.recordUnlink(p, left)
		}
		return err
	}, p)
}

func (fs *filesystem) Rename(_ <-chan struct{}, in *fuse.RenameIn, oldName, newName string) fuse.Status {
	from := &lockTarget{id: in.NodeId, name: oldName}
	to := &lockTarget{id: in.Newdir, name: newName}
	var staleDirs []uint64
	status := fs.withClaim(func() error {
		fs.expireIfUnwatched(from, to)
		if in.Flags&unix.RENAME_EXCHANGE != 0 {
			fs.expireIfUnwatched(to, from)
		}
		done, err := fs.backend.Rename(callerOf(&in.InHeader), from.at(), to.at(), in.Flags)
		if err != nil {
			return err
		}
		if done.Replaced != nil {
			fs.nodes.recordUnlink(to, *done.Replaced)
		} else if in.Flags&unix.RENAME_EXCHANGE == 0 {
			fs.nodes.detachIfCurrent(to.node, newName, to.entry)
		}
		staleDirs = fs.nodes.swap(from, to, done.PolicyChanged)
		return nil
	}, from, to)
	// A directory keeps its cached listing when it moves, but the rules at the new path may hide other names.
	for _, id := range staleDirs {
		fs.kernel.dropContent(id)
	}
	return status
}

// expireIfUnwatched handles an entry that moves from a watched directory to an unwatched one.
// The entry keeps its long TTL, and no event would invalidate it, so a timer does.
func (fs *filesystem) expireIfUnwatched(from, to *lockTarget) {
	destination := fs.dirToken(to.node, to.NodeRef)
	if !destination.watched() && from.node.folder.token().watched() {
		time.AfterFunc(unwatchedTTL, func() { fs.kernel.dropName(to.id, to.name) })
	}
}

func (fs *filesystem) FsyncDir(_ <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	return fs.withNode(in.NodeId, func(_ *node, o vfs.NodeRef) error {
		if o.Gone {
			return nil
		}
		return fs.backend.SyncDir(o.Path)
	})
}
