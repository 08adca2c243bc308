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

// listingTTL is how long a listing is kept while the kernel has read only part of it.
const listingTTL = 5 * time.Second

type listing struct {
	entries []listingEntry // in the order of their offsets; never changed
	expiry  *time.Timer    // set while a folder keeps the listing; guarded by nodeTable.mu
}

type listingEntry struct {
	vfs.Entry
	offset uint64
}

func offsetOf(name string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(name))
	return h.Sum64()>>2 + dotDotOffset + 1
}

func newListing(self, parent uint64, entries []vfs.Entry) *listing {
	all := make([]listingEntry, 0, 2+len(entries))
	all = append(all,
		listingEntry{vfs.Entry{Name: ".", Ino: self, Kind: syscall.S_IFDIR}, dotOffset},
		listingEntry{vfs.Entry{Name: "..", Ino: parent, Kind: syscall.S_IFDIR}, dotDotOffset})
	for _, e := range entries {
		all = append(all, listingEntry{e, offsetOf(e.Name)})
	}
	slices.SortFunc(all, func(a, b listingEntry) int { return cmp.Compare(a.offset, b.offset) })
	all[len(all)-1].offset = endOffset
	return &listing{entries: all}
}

func (l *listing) after(offset uint64) []listingEntry {
	return l.entries[sort.Search(len(l.entries), func(i int) bool { return l.entries[i].offset > offset }):]
}

// OpenDir answers ENOSYS, which makes the kernel open directories by itself and cache their listings.
func (fs *filesystem) OpenDir(<-chan struct{}, *fuse.OpenIn, *fuse.OpenOut) fuse.Status {
	return fuse.ENOSYS
}

// ReadDirPlus serves every listing. The kernel never sends plain READDIR, because READDIRPLUS_AUTO is not enabled.
func (fs *filesystem) ReadDirPlus(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	if in.Offset == endOffset {
		return fuse.OK
	}
	return fs.withNode(in.NodeId, func(dir *node, o vfs.NodeRef) error {
		if o.Gone {
			return syscall.ENOENT
		}
		token := fs.dirToken(dir, o)
		defer func() {
			// The kernel keeps a listing while the directory's mtime is unchanged, and tar and rsync restore the mtime.
			// So invalidate a listing that no watch covers after its TTL.
			if in.Offset == 0 && token.ttl() == unwatchedTTL {
				time.AfterFunc(unwatchedTTL, func() { fs.kernel.dropContent(dir.id) })
			}
		}()
		folder, err := fs.backend.Folder(o)
		if err != nil {
			return err
		}
		defer folder.Close()
		l, err := fs.listingOf(callerOf(&in.InHeader), dir, o.Path, in.Offset)
		if err != nil {
			return err
		}
		for _, e := range l.after(in.Offset) {
			if !fs.addEntry(out, dir, folder, e, token) {
				fs.holdListing(dir, l)
				return nil
			}
		}
		fs.nodes.releaseListing(dir, l)
		return nil
	})
}

// addEntry adds e to a READDIRPLUS reply, unless the file has been removed. It returns false if the reply is full.
func (fs *filesystem) addEntry(out *fuse.DirEntryList, dir *node, folder vfs.Folder, e listingEntry, token cacheToken) bool {
	entry := fuse.DirEntry{Name: e.Name, Mode: e.Kind, Off: e.offset, Ino: fs.inode(vfs.FileID{Dev: dir.file.Dev, Ino: e.Ino})}
	if e.Name == "." || e.Name == ".." {
		return out.AddDirLookupEntry(entry) != nil
	}
	attr, err := folder.Stat(e.Name)
	if err == syscall.ENOENT {
		return true
	}
	described := out.AddDirLookupEntry(entry)
	// If the entry's type has changed since the listing, it was authorized as the wrong type. Leave it to LOOKUP.
	if described != nil && err == nil && attr.Kind() == e.Kind {
		fs.fillEntry(described, dir, e.Name, &attr, token)
	}
	return described != nil
}

// listingOf returns the listing to read from offset. A read from the start always lists the directory again.
func (fs *filesystem) listingOf(c vfs.Caller, dir *node, path string, offset uint64) (*listing, error) {
	fs.nodes.mu.Lock()
	if offset == 0 {
		dir.folder.dropListing()
	}
	kept := dir.folder.listing
	parent := cmp.Or(dir.parent, dir)
	fs.nodes.mu.Unlock()
	if kept != nil {
		return kept, nil
	}
	entries, err := fs.backend.List(c, path)
	return newListing(dir.file.Ino, parent.file.Ino, entries), err
}

// holdListing keeps l for listingTTL, so that a large directory is not listed again for each reply.
func (fs *filesystem) holdListing(dir *node, l *listing) {
	fs.nodes.mu.Lock()
	defer fs.nodes.mu.Unlock()
	if dir.folder.listing == nil {
		dir.folder.listing = l
		l.expiry = time.AfterFunc(listingTTL, func() { fs.nodes.releaseListing(dir, l) })
	}
}

func (t *nodeTable) releaseListing(dir *node, l *listing) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if dir.folder.listing == l {
		dir.folder.dropListing()
	}
}

// dropListingAt invalidates the kernel's listing of the directory at path. A request handler may call it,
// because the kernel does not lock a listing's pages while it waits for a reply.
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

// dropListing discards the listing that holdListing kept. The caller holds nodeTable.mu.
func (f *folder) dropListing() {
	if f.listing != nil {
		f.listing.expiry.Stop()
		f.listing = nil
	}
}
