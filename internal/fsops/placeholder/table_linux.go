package placeholder

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

const (
	// maxPlaceholders bounds the placeholders that exist at once.
	maxPlaceholders = 4096
	// maxAliases bounds the real files that keep a placeholder's file ID. Beyond it, the kernel looks such a file up again.
	maxAliases = 1 << 16
	// firstInode starts a range of inode numbers that no ordinary filesystem reaches.
	firstInode = 0x7e1d << 48
)

type placeholder struct {
	// name.Folder is the kernel's file ID for the parent, which may be a placeholder too.
	name vfs.ChildRef
	attr vfs.Attr
}

// table holds a session's placeholders, and the file IDs of those that have become real.
//
// When a placeholder becomes real, the kernel must go on seeing the same file: a new inode would strand working
// directories in it, and detach the mounts on it. So the kernel's ID for the real file stays the placeholder's, and differs from the host's.
type table struct {
	// used is set with the first placeholder. Until then no operation takes mu.
	used atomic.Bool

	mu     sync.RWMutex // guards the fields below
	byPath map[string]*placeholder
	byID   map[vfs.FileID]*placeholder
	// hostIDs maps the kernel's IDs to the host's, where they differ. kernelIDs is its inverse.
	hostIDs, kernelIDs map[vfs.FileID]vfs.FileID
	lastInode          uint64
}

func newTable() *table {
	return &table{
		byPath:    map[string]*placeholder{},
		byID:      map[vfs.FileID]*placeholder{},
		hostIDs:   map[vfs.FileID]vfs.FileID{},
		kernelIDs: map[vfs.FileID]vfs.FileID{},
		lastInode: firstInode,
	}
}

// add makes a placeholder, or finds the one that already has the name. It returns false if there are maxPlaceholders.
func (t *table) add(at vfs.ChildRef, mode uint32, owner vfs.Owner) (vfs.Attr, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.byPath[at.Path]; p != nil && p.name == at {
		return p.attr, true
	}
	t.removeLocked(at.Path)
	if len(t.byPath) >= maxPlaceholders {
		return vfs.Attr{}, false
	}
	t.lastInode++
	created := now()
	p := &placeholder{name: at, attr: vfs.Attr{
		FileID:   vfs.FileID{Dev: at.Folder.Dev, Ino: t.lastInode},
		Owner:    owner,
		Mode:     mode,
		Nlink:    1,
		Blksize:  4096,
		Atime:    created,
		Mtime:    created,
		Ctime:    created,
		Volatile: true,
		Unbacked: true,
	}}
	t.byPath[at.Path] = p
	t.byID[p.attr.FileID] = p
	t.used.Store(true)
	return p.attr, true
}

func now() vfs.Time {
	t := time.Now()
	return vfs.Time{Sec: t.Unix(), Nsec: int64(t.Nanosecond())}
}

// findByPath finds the placeholder at a path.
func (t *table) findByPath(path string) (placeholder, bool) {
	if !t.used.Load() {
		return placeholder{}, false
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	if p := t.byPath[path]; p != nil {
		return *p, true
	}
	return placeholder{}, false
}

// findByName finds the placeholder with a name. One in a folder that the host has since replaced does not count.
func (t *table) findByName(at vfs.ChildRef) (placeholder, bool) {
	p, found := t.findByPath(at.Path)
	return p, found && p.name == at
}

// findByID finds a placeholder by its file ID.
func (t *table) findByID(id vfs.FileID) (placeholder, bool) {
	if !t.used.Load() {
		return placeholder{}, false
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	if p := t.byID[id]; p != nil {
		return *p, true
	}
	return placeholder{}, false
}

func (t *table) has(id vfs.FileID) bool {
	_, found := t.findByID(id)
	return found
}

// update changes a placeholder's attributes, and returns false if id is no longer a placeholder.
func (t *table) update(id vfs.FileID, change func(*vfs.Attr)) (vfs.Attr, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.byID[id]
	if p == nil {
		return vfs.Attr{}, false
	}
	change(&p.attr)
	return p.attr, true
}

// removeAll drops the placeholders at and beneath a path.
func (t *table) removeAll(path string) {
	if !t.used.Load() {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for other := range t.byPath {
		if hostpath.Within(other, path) {
			t.removeLocked(other)
		}
	}
}

func (t *table) removeLocked(path string) {
	if p := t.byPath[path]; p != nil {
		delete(t.byPath, path)
		delete(t.byID, p.attr.FileID)
	}
}

// swap exchanges the placeholders beneath two real folders, of which one has been renamed to the other.
func (t *table) swap(a, b string) {
	if !t.used.Load() {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var moved []*placeholder
	for path, p := range t.byPath {
		switch {
		case hostpath.Within(path, a):
			p.name.Path = b + path[len(a):]
		case hostpath.Within(path, b):
			p.name.Path = a + path[len(b):]
		default:
			continue
		}
		delete(t.byPath, path)
		moved = append(moved, p)
	}
	for _, p := range moved {
		t.byPath[p.name.Path] = p
	}
}

// replace removes the placeholder at a name, if there is one, because a real file with attr has that name now.
// If the two are of the same kind, the real file takes over the placeholder's ID.
func (t *table) replace(at vfs.ChildRef, attr vfs.Attr) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.byPath[at.Path]
	if p == nil || p.name != at {
		return
	}
	t.removeLocked(at.Path)
	if p.attr.Kind() != attr.Kind() || len(t.hostIDs) >= maxAliases {
		return
	}
	delete(t.hostIDs, t.kernelIDs[attr.FileID]) // the host reuses the inode numbers of removed files
	t.hostIDs[p.attr.FileID] = attr.FileID
	t.kernelIDs[attr.FileID] = p.attr.FileID
}

// hostID translates the kernel's file ID into the host's.
func (t *table) hostID(id vfs.FileID) vfs.FileID { return t.translate(t.hostIDs, id) }

func (t *table) hostChild(at vfs.ChildRef) vfs.ChildRef {
	at.Folder = t.hostID(at.Folder)
	return at
}

func (t *table) hostNode(o vfs.NodeRef) vfs.NodeRef {
	o.FileID = t.hostID(o.FileID)
	return o
}

// kernelAttr returns a real file's attributes with the kernel's file ID.
func (t *table) kernelAttr(attr vfs.Attr) vfs.Attr {
	attr.FileID = t.translate(t.kernelIDs, attr.FileID)
	return attr
}

func (t *table) translate(ids map[vfs.FileID]vfs.FileID, id vfs.FileID) vfs.FileID {
	if !t.used.Load() {
		return id
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	if other, found := ids[id]; found {
		return other
	}
	return id
}
