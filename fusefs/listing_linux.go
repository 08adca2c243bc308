package fusefs

import (
	"cmp"
	"hash/fnv"
	"math"
	"slices"
	"sort"
	"strings"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// A listing's offsets are hashes of its names. With no OPENDIR there is no handle
// to keep a place in, and the backing filesystem's own offsets may shift when
// entries are removed, as they do on overlayfs. A hash finds its place in any
// later listing, so an entry that stays is never skipped or repeated.
const (
	dotOffset    = 1
	dotDotOffset = 2
	// endOffset marks the last entry, so the kernel's closing request costs nothing.
	endOffset = math.MaxInt64
)

// listingTime is how long a listing that the kernel has not finished is kept for it.
const listingTime = 5 * time.Second

type listing struct {
	entries []listed    // in the order of their offsets; never changed
	expiry  *time.Timer // set while a folder holds it; guarded by nodeTable.mu
}

type listed struct {
	vfs.Entry
	offset uint64
}

func offsetOf(name string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(name))
	return h.Sum64()>>2 + dotDotOffset + 1
}

func newListing(self, parent uint64, entries []vfs.Entry) *listing {
	all := make([]listed, 0, 2+len(entries))
	all = append(all,
		listed{vfs.Entry{Name: ".", Ino: self, Kind: syscall.S_IFDIR}, dotOffset},
		listed{vfs.Entry{Name: "..", Ino: parent, Kind: syscall.S_IFDIR}, dotDotOffset})
	for _, e := range entries {
		all = append(all, listed{e, offsetOf(e.Name)})
	}
	slices.SortFunc(all, func(a, b listed) int { return cmp.Compare(a.offset, b.offset) })
	all[len(all)-1].offset = endOffset
	return &listing{entries: all}
}

func (l *listing) after(offset uint64) []listed {
	return l.entries[sort.Search(len(l.entries), func(i int) bool { return l.entries[i].offset > offset }):]
}

// OpenDir's ENOSYS has the kernel open folders by itself, and cache their listings.
func (fs *filesystem) OpenDir(<-chan struct{}, *fuse.OpenIn, *fuse.OpenOut) fuse.Status {
	return fuse.ENOSYS
}

// ReadDirPlus is the only way that the kernel lists, since it is not told to choose.
func (fs *filesystem) ReadDirPlus(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	if in.Offset == endOffset {
		return fuse.OK
	}
	return fs.on(in.NodeId, func(dir *node, o vfs.NodeRef) error {
		if o.Gone {
			return syscall.ENOENT
		}
		seen := fs.lookIn(dir, o)
		defer func() {
			// The kernel keeps a listing while the folder's time stays the same, which tar and rsync see to.
			if in.Offset == 0 && seen.lifetime() == briefly {
				time.AfterFunc(briefly, func() { fs.kernel.dropContent(dir.id) })
			}
		}()
		folder, err := fs.backend.Folder(o)
		if err != nil {
			return err
		}
		defer folder.Close()
		l, err := fs.listingOf(callerOf(&in.InHeader), dir, o.Path, in.Offset == 0)
		if err != nil {
			return err
		}
		for _, e := range l.after(in.Offset) {
			if !fs.addEntry(out, dir, folder, e, seen) {
				fs.holdListing(dir, l)
				return nil
			}
		}
		fs.nodes.releaseListing(dir, l)
		return nil
	})
}

// addEntry reports whether there was room.
func (fs *filesystem) addEntry(out *fuse.DirEntryList, dir *node, folder vfs.Folder, e listed, seen look) bool {
	entry := fuse.DirEntry{Name: e.Name, Mode: e.Kind, Off: e.offset, Ino: fs.inode(vfs.FileID{Dev: dir.file.Dev, Ino: e.Ino})}
	if e.Name == "." || e.Name == ".." {
		return out.AddDirLookupEntry(entry) != nil
	}
	attr, err := folder.Stat(e.Name)
	if err == syscall.ENOENT {
		return true
	}
	described := out.AddDirLookupEntry(entry)
	// An entry that has changed its type was not judged as what it is now: leave it to LOOKUP.
	if described != nil && err == nil && attr.Kind() == e.Kind {
		fs.fillEntry(described, dir, e.Name, &attr, seen)
	}
	return described != nil
}

func (fs *filesystem) listingOf(c vfs.Caller, dir *node, path string, fresh bool) (*listing, error) {
	fs.nodes.mu.Lock()
	if fresh {
		dir.folder.dropListing()
	}
	held, parent := dir.folder.listing, cmp.Or(dir.parent, dir)
	fs.nodes.mu.Unlock()
	if held != nil {
		return held, nil
	}
	entries, err := fs.backend.List(c, path)
	return newListing(dir.file.Ino, parent.file.Ino, entries), err
}

// holdListing spares a long listing from being read again for each part.
func (fs *filesystem) holdListing(dir *node, l *listing) {
	fs.nodes.mu.Lock()
	defer fs.nodes.mu.Unlock()
	if dir.folder.listing == nil {
		dir.folder.listing = l
		l.expiry = time.AfterFunc(listingTime, func() { fs.nodes.releaseListing(dir, l) })
	}
}

func (t *nodeTable) releaseListing(dir *node, l *listing) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if dir.folder.listing == l {
		dir.folder.dropListing()
	}
}

// dropListingAt has the kernel list a folder afresh. A handler may call it, because the
// kernel does not hold a listing's pages while it waits for a reply.
func (fs *filesystem) dropListingAt(path string) {
	fs.nodes.mu.Lock()
	dir := fs.nodes.byID[fuse.FUSE_ROOT_ID]
	for name := range strings.SplitSeq(path, "/") {
		if name != "." && dir != nil && dir.folder != nil {
			dir = dir.folder.children[name]
		}
	}
	fs.nodes.mu.Unlock()
	if dir != nil && dir.folder != nil {
		fs.kernel.dropContent(dir.id)
	}
}

// dropListing needs nodeTable.mu.
func (f *folder) dropListing() {
	if f.listing != nil {
		f.listing.expiry.Stop()
		f.listing = nil
	}
}
