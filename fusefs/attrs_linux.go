package fusefs

import (
	"math/bits"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// stamp is a hash of a file's attributes, used to detect changes. Zero means unknown, and matches no file.
type stamp uint64

func stampOf(a *vfs.Attr) stamp {
	var h uint64
	for _, field := range [...]int64{a.Ctime.Sec, a.Ctime.Nsec, a.Mtime.Sec, a.Mtime.Nsec, a.Size, int64(a.Mode), int64(a.Nlink), int64(a.UID), int64(a.GID)} {
		high, low := bits.Mul64(h^uint64(field)^0xa0761d6478bd642f, 0xe7037ed1a0b428db)
		h = high ^ low
	}
	return stamp(h | 1)
}

// ctimeSettled reports whether the file's ctime is old enough that a further change must give a new stamp.
// Before Linux 6.13, changes within one clock tick share a timestamp.
func ctimeSettled(a *vfs.Attr) bool {
	tick := 20 * time.Millisecond
	if a.Ctime.Nsec == 0 {
		tick = 2 * time.Second // a filesystem that keeps whole seconds
	}
	return time.Since(time.Unix(a.Ctime.Sec, a.Ctime.Nsec)) > tick
}

// aliased reports whether the file can change through another node, which would leave this node's caches stale.
func (t *nodeTable) aliased(a *vfs.Attr) bool {
	if a.IsDir() {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return a.Volatile || a.Nlink > 1 || t.unlinkedAliases[a.FileID] > 0
}

// allowAttrCache reports whether the kernel may cache a node's attributes. If so, it sets n.attrsCached.
func (t *nodeTable) allowAttrCache(n *node, a *vfs.Attr) bool {
	if t.aliased(a) {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if n.gone && a.Nlink > 0 && !a.IsDir() {
		return false // the file can still change through another hard link
	}
	if open := t.openNodes[a.FileID]; open > 1 || open == 1 && n.openState == nil {
		return false // the file can be written through another node
	}
	n.attrsCached = true
	return true
}

// expireAttrs invalidates a node's attributes. It returns false if the kernel replies that it does not know the node.
//
// It skips an open file that has no cached attributes. The kernel would also discard a GETATTR reply in flight,
// and the read that asked for it would use the size and content from before a write through another hard link.
func (fs *filesystem) expireAttrs(n *node) bool {
	fs.nodes.mu.Lock()
	needed := n.attrsCached || n.openState == nil
	n.attrsCached = false
	fs.nodes.mu.Unlock()
	return !needed || fs.kernel.dropAttrs(n.id)
}

// inode is the backing inode number, made distinct for a filesystem mounted beneath the root.
func (fs *filesystem) inode(id vfs.FileID) uint64 {
	return id.Ino ^ bits.Reverse64(id.Dev^fs.rootDev)
}

func (fs *filesystem) fillAttr(out *fuse.Attr, a *vfs.Attr) {
	owner := a.Owner
	if fs.options.ShowAs != nil {
		owner = *fs.options.ShowAs
	}
	*out = fuse.Attr{
		Ino: fs.inode(a.FileID), Size: uint64(a.Size), Blocks: uint64(a.Blocks),
		Atime: uint64(a.Atime.Sec), Atimensec: uint32(a.Atime.Nsec),
		Mtime: uint64(a.Mtime.Sec), Mtimensec: uint32(a.Mtime.Nsec),
		Ctime: uint64(a.Ctime.Sec), Ctimensec: uint32(a.Ctime.Nsec),
		Mode: a.Mode, Nlink: a.Nlink, Owner: fuse.Owner{Uid: owner.UID, Gid: owner.GID}, Rdev: a.Rdev, Blksize: a.Blksize,
	}
}

// fillEntry fills in the reply that gives the kernel a name in dir. token must have been taken in dir.
// The TTL is computed only after the node is in the table, where any later event is sure to find it.
func (fs *filesystem) fillEntry(out *fuse.EntryOut, dir *node, name string, a *vfs.Attr, token cacheToken) *node {
	n := fs.nodes.addLookup(dir, name, a)
	token = token.forName(name)
	out.NodeId = n.id
	fs.fillAttr(&out.Attr, a)
	out.SetEntryTimeout(token.ttl())
	if a.IsDir() {
		out.SetAttrTimeout(initialTTL)
	} else if fs.nodes.allowAttrCache(n, a) {
		out.SetAttrTimeout(token.ttl())
	}
	return n
}

func (fs *filesystem) fillAttrOut(out *fuse.AttrOut, n *node, a *vfs.Attr, token cacheToken) {
	fs.nodes.recordAttrs(n, a)
	fs.fillAttr(&out.Attr, a)
	if fs.nodes.allowAttrCache(n, a) {
		out.SetTimeout(token.ttl())
	}
}

func (fs *filesystem) Lookup(_ <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	return fs.withCacheToken(in.NodeId, name, func(dir *node, at vfs.ChildRef, token cacheToken) error {
		known := fs.nodes.child(dir, name)
		attr, err := fs.backend.Lookup(callerOf(in), at)
		switch err {
		case nil:
			fs.fillEntry(out, dir, name, &attr, token)
		case syscall.ENOENT:
			// A reply with node id 0 is a negative entry, which the kernel may cache.
			fs.nodes.detachIfCurrent(dir, name, known)
			out.SetEntryTimeout(token.forName(name).ttl())
			return nil
		}
		return err
	})
}

func (fs *filesystem) Forget(id, lookups uint64) {
	folders, shrunk := fs.nodes.forget(id, lookups)
	for _, dir := range folders {
		fs.watches.remove(dir)
	}
	if shrunk {
		fs.freeMemory.Reset(time.Second)
	}
}

func (fs *filesystem) GetAttr(_ <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	return fs.withNode(in.NodeId, func(n *node, o vfs.NodeRef) error { return fs.statNode(n, o, out) })
}

// statNode fills in a pinned node's attributes. For an unlinked node, it falls back on those saved at the unlink.
func (fs *filesystem) statNode(n *node, o vfs.NodeRef, out *fuse.AttrOut) error {
	token := fs.attrToken(n, o)
	attr, err := fs.backend.Stat(o)
	if err != nil {
		saved, unlinked := fs.nodes.unlinkedState(n)
		if !unlinked {
			return err
		}
		attr = saved.Attr
	}
	fs.fillAttrOut(out, n, &attr, token)
	return nil
}

// hasStaleCache reports whether a handle reads n through the page cache, and the file has changed since the kernel got its attributes.
func (fs *filesystem) hasStaleCache(n *node, o vfs.NodeRef) bool {
	fs.nodes.mu.Lock()
	cached := n.openState != nil && n.openState.cached.Load() > 0
	known := n.attrStamp
	fs.nodes.mu.Unlock()
	if !cached {
		return false
	}
	attr, err := fs.backend.Stat(o)
	return err != nil || stampOf(&attr) != known
}

// forceRevalidation alters a SETATTR reply so that the next read or stat asks for the attributes again.
//
// The kernel drops a file's content when a reply brings a new mtime, except for SETATTR. An accurate reply would
// therefore hide a write by the host or through another hard link. So the reply gets a TTL of zero and an mtime
// that is 1 ns off. Invalidating the content here would wait for write-back, which the kernel blocks during a truncation.
func (fs *filesystem) forceRevalidation(n *node, out *fuse.AttrOut) {
	out.Mtimensec ^= 1
	out.SetTimeout(0)
	fs.nodes.mu.Lock()
	defer fs.nodes.mu.Unlock()
	n.attrStamp = 0
}

func (fs *filesystem) SetAttr(_ <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	return fs.withNode(in.NodeId, func(n *node, o vfs.NodeRef) error {
		if fs.hasStaleCache(n, o) {
			defer fs.forceRevalidation(n, out)
		}
		change := changeOf(in)
		if change == (vfs.SetAttr{}) {
			return fs.statNode(n, o, out)
		}
		if h := fs.handles.get(in.Fh); in.Valid&fuse.FATTR_FH != 0 && h != nil {
			change.Through = h.file
		}
		if change.Size != nil && change.Through == nil {
			// Keep a concurrent open from storing the old content in the page cache during the truncation.
			openState := fs.nodes.acquireOpenState(n)
			defer fs.nodes.releaseOpenState(n)
			openState.mu.Lock()
			defer openState.mu.Unlock()
		}
		token := fs.attrToken(n, o)
		attr, err := fs.backend.SetAttr(callerOf(&in.InHeader), o, change)
		if err == nil {
			fs.fillAttrOut(out, n, &attr, token)
		}
		return err
	})
}

func changeOf(in *fuse.SetAttrIn) (c vfs.SetAttr) {
	given := func(flag uint32) bool { return in.Valid&flag != 0 }
	timeOf := func(flag, now uint32, sec uint64, nsec uint32) *vfs.Time {
		switch {
		case given(now):
			return &vfs.Time{Nsec: unix.UTIME_NOW}
		case given(flag):
			return &vfs.Time{Sec: int64(sec), Nsec: int64(nsec)}
		}
		return nil
	}
	if given(fuse.FATTR_MODE) {
		c.Mode = new(in.Mode &^ syscall.S_IFMT)
	}
	if given(fuse.FATTR_UID) {
		c.UID = &in.Owner.Uid
	}
	if given(fuse.FATTR_GID) {
		c.GID = &in.Owner.Gid
	}
	if given(fuse.FATTR_SIZE) {
		c.Size = new(int64(in.Size))
	}
	c.Atime = timeOf(fuse.FATTR_ATIME, fuse.FATTR_ATIME_NOW, in.Atime, in.Atimensec)
	c.Mtime = timeOf(fuse.FATTR_MTIME, fuse.FATTR_MTIME_NOW, in.Mtime, in.Mtimensec)
	return c
}

func (fs *filesystem) Readlink(_ <-chan struct{}, in *fuse.InHeader) (target []byte, status fuse.Status) {
	status = fs.withNode(in.NodeId, func(_ *node, o vfs.NodeRef) error {
		text, err := fs.backend.Readlink(o)
		target = []byte(text)
		return err
	})
	return target, status
}
