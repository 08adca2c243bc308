package held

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
	// maxAliases bounds the real files that keep a placeholder's identity. Past it, the kernel looks such a file up again.
	maxAliases = 1 << 16
	// firstInode starts a range of inode numbers that no ordinary filesystem reaches.
	firstInode = 0x7e1d << 48
)

type placeholder struct {
	// name's Folder is the identity that the kernel has for the parent, which may be a placeholder too.
	name vfs.ChildRef
	attr vfs.Attr
}

// table holds a session's placeholders, and the identities of those that have become real.
//
// When a placeholder becomes real, the kernel must go on seeing the same file: a new inode would strand working
// directories in it, and detach the mounts on it. So the real file keeps the placeholder's identity as an alias.
type table struct {
	// used is set with the first placeholder. Until then no operation takes mu.
	used atomic.Bool

	mu     sync.RWMutex
	byPath map[string]*placeholder
	byID   map[vfs.FileID]*placeholder
	// realOf and aliasOf are each other's inverse.
	realOf, aliasOf map[vfs.FileID]vfs.FileID
	lastInode       uint64
}

func newTable() *table {
	return &table{
		byPath: map[string]*placeholder{}, byID: map[vfs.FileID]*placeholder{},
		realOf: map[vfs.FileID]vfs.FileID{}, aliasOf: map[vfs.FileID]vfs.FileID{},
		lastInode: firstInode,
	}
}

// add makes a placeholder, or gives the one that has the name. It reports false if there is no room.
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
		FileID: vfs.FileID{Dev: at.Folder.Dev, Ino: t.lastInode}, Owner: owner, Mode: mode, Nlink: 1, Blksize: 4096,
		Atime: created, Mtime: created, Ctime: created, Volatile: true,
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

// atPath finds the placeholder at a path.
func (t *table) atPath(path string) (placeholder, bool) {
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

// named finds the placeholder with a name. One in a folder that the host has since replaced does not count.
func (t *table) named(at vfs.ChildRef) (placeholder, bool) {
	p, found := t.atPath(at.Path)
	return p, found && p.name == at
}

// withID finds a placeholder by its identity.
func (t *table) withID(id vfs.FileID) (placeholder, bool) {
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
	_, found := t.withID(id)
	return found
}

// update changes a placeholder's attributes, and reports false if it is no longer one.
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

// replace ends the placeholder with a name, if there is one, because the real file attr is there now.
func (t *table) replace(at vfs.ChildRef, attr vfs.Attr) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.byPath[at.Path]
	if p == nil || p.name != at {
		return
	}
	t.removeLocked(at.Path)
	if p.attr.Kind() != attr.Kind() || len(t.realOf) >= maxAliases {
		return
	}
	delete(t.realOf, t.aliasOf[attr.FileID]) // the host reuses the inode numbers of removed files
	t.realOf[p.attr.FileID] = attr.FileID
	t.aliasOf[attr.FileID] = p.attr.FileID
}

// real translates an identity that the kernel has into the host's.
func (t *table) real(id vfs.FileID) vfs.FileID { return t.translate(t.realOf, id) }

func (t *table) realName(at vfs.ChildRef) vfs.ChildRef {
	at.Folder = t.real(at.Folder)
	return at
}

func (t *table) realObject(o vfs.NodeRef) vfs.NodeRef {
	o.FileID = t.real(o.FileID)
	return o
}

// shown gives a real file's attributes with the identity that the kernel has for it.
func (t *table) shown(attr vfs.Attr) vfs.Attr {
	attr.FileID = t.translate(t.aliasOf, attr.FileID)
	return attr
}

func (t *table) translate(by map[vfs.FileID]vfs.FileID, id vfs.FileID) vfs.FileID {
	if !t.used.Load() {
		return id
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	if other, found := by[id]; found {
		return other
	}
	return id
}
