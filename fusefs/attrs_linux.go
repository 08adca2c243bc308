package fusefs

import (
	"math/bits"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// stamp tells one state of a file from another. No state has the zero stamp.
type stamp uint64

func stampOf(a *vfs.Attr) stamp {
	var h uint64
	for _, field := range [...]int64{a.Ctime.Sec, a.Ctime.Nsec, a.Mtime.Sec, a.Mtime.Nsec, a.Size, int64(a.Mode), int64(a.Nlink), int64(a.UID), int64(a.GID)} {
		high, low := bits.Mul64(h^uint64(field)^0xa0761d6478bd642f, 0xe7037ed1a0b428db)
		h = high ^ low
	}
	return stamp(h | 1)
}

// settled reports whether a further change would be sure to give a new stamp.
// Before Linux 6.13, changes within one tick share a timestamp.
func settled(a *vfs.Attr) bool {
	tick := 20 * time.Millisecond
	if a.Ctime.Nsec == 0 {
		tick = 2 * time.Second // a filesystem that keeps whole seconds
	}
	return time.Since(time.Unix(a.Ctime.Sec, a.Ctime.Nsec)) > tick
}

// aliased reports whether the file can change through another node, unknown to this one's caches.
func (t *nodeTable) aliased(a *vfs.Attr) bool {
	if a.IsDir() {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return a.Volatile || a.Nlink > 1 || t.formerNames[a.FileID] > 0
}

// trust reports whether the kernel may cache a node's attributes, and notes that.
func (t *nodeTable) trust(n *node, a *vfs.Attr) bool {
	if t.aliased(a) {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if n.gone && a.Nlink > 0 && !a.IsDir() {
		return false // it lives on under another name
	}
	n.trusted = true
	return true
}

// expire drops a node's attributes, and reports whether the kernel knows the node. It spares an open
// file that has none cached: the kernel would also discard a reply that is on its way, and the read
// that asked would go by the size and content from before a write under another name.
func (fs *filesystem) expire(n *node) bool {
	fs.nodes.mu.Lock()
	needed := n.trusted || n.opening == nil
	n.trusted = false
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

// fillEntry gives the kernel a name. seen was taken in dir, and is consulted only
// once the node is in the table, where a later event is sure to find it.
func (fs *filesystem) fillEntry(out *fuse.EntryOut, dir *node, name string, a *vfs.Attr, seen look) *node {
	n, seen := fs.nodes.remember(dir, name, a), seen.of(name)
	out.NodeId = n.id
	fs.fillAttr(&out.Attr, a)
	out.SetEntryTimeout(seen.lifetime())
	if a.IsDir() {
		out.SetAttrTimeout(atFirst)
	} else if fs.nodes.trust(n, a) {
		out.SetAttrTimeout(seen.lifetime())
	}
	return n
}

func (fs *filesystem) fillAttrOut(out *fuse.AttrOut, n *node, a *vfs.Attr, seen look) {
	fs.nodes.show(n, a)
	fs.fillAttr(&out.Attr, a)
	if fs.nodes.trust(n, a) {
		out.SetTimeout(seen.lifetime())
	}
}

func (fs *filesystem) Lookup(_ <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	return fs.caching(in.NodeId, name, func(dir *node, at vfs.ChildRef, seen look) error {
		known := fs.nodes.child(dir, name)
		attr, err := fs.backend.Lookup(callerOf(in), at)
		switch err {
		case nil:
			fs.fillEntry(out, dir, name, &attr, seen)
		case syscall.ENOENT:
			// Node 0 is an absence that the kernel may cache.
			fs.nodes.absent(dir, name, known)
			out.SetEntryTimeout(seen.of(name).lifetime())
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
		fs.tidy.Reset(time.Second)
	}
}

func (fs *filesystem) GetAttr(_ <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	return fs.on(in.NodeId, func(n *node, o vfs.NodeRef) error { return fs.describe(n, o, out) })
}

func (fs *filesystem) describe(n *node, o vfs.NodeRef, out *fuse.AttrOut) error {
	seen := fs.lookAt(n, o)
	attr, err := fs.backend.Stat(o)
	if err != nil {
		r, removed := fs.nodes.remainsOf(n)
		if attr = r.Attr; !removed {
			return err
		}
	}
	fs.fillAttrOut(out, n, &attr, seen)
	return nil
}

// cachesOlder reports whether a handle reads through the cache, and the file has changed since the kernel was told of it.
func (fs *filesystem) cachesOlder(n *node, o vfs.NodeRef) bool {
	fs.nodes.mu.Lock()
	cached, shown := n.opening != nil && n.opening.cached.Load() > 0, n.shown
	fs.nodes.mu.Unlock()
	if !cached {
		return false
	}
	attr, err := fs.backend.Stat(o)
	return err != nil || stampOf(&attr) != shown
}

// rereadNext spoils SETATTR's reply. The kernel drops a file's content when a reply brings a new mtime,
// but not for this one, which would so hide a write by the host or under another name. It gets a time
// that is 1 ns off and has expired, and the next read or stat asks again. Dropping the content from
// here would wait for write-back, which the kernel holds up during a truncation.
func (fs *filesystem) rereadNext(n *node, out *fuse.AttrOut) {
	out.Mtimensec ^= 1
	out.SetTimeout(0)
	fs.nodes.mu.Lock()
	defer fs.nodes.mu.Unlock()
	n.shown = 0
}

func (fs *filesystem) SetAttr(_ <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	return fs.on(in.NodeId, func(n *node, o vfs.NodeRef) error {
		if fs.cachesOlder(n, o) {
			defer fs.rereadNext(n, out)
		}
		change := changeOf(in)
		if change == (vfs.SetAttr{}) {
			return fs.describe(n, o, out)
		}
		if h := fs.handles.get(in.Fh); in.Valid&fuse.FATTR_FH != 0 && h != nil {
			change.Through = h.file
		}
		if change.Size != nil && change.Through == nil {
			// As for an open that writes, the content must not be stored meanwhile.
			opening := fs.nodes.use(n)
			defer fs.nodes.unuse(n)
			opening.mu.Lock()
			defer opening.mu.Unlock()
		}
		seen := fs.lookAt(n, o)
		attr, err := fs.backend.SetAttr(callerOf(&in.InHeader), o, change)
		if err == nil {
			fs.fillAttrOut(out, n, &attr, seen)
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
	status = fs.on(in.NodeId, func(_ *node, o vfs.NodeRef) error {
		text, err := fs.backend.Readlink(o)
		target = []byte(text)
		return err
	})
	return target, status
}
