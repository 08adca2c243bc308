package overlay

import (
	"sync"
	"sync/atomic"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// firstDirInode starts a range of inode numbers that no ordinary filesystem reaches. Its highest 16 bits mark the range.
const firstDirInode = 0x7e1e << 48

// dirIDs gives file IDs to the directories that the host lacks. Such a directory keeps its ID when the host gets one of that name,
// because a new ID would strand the working directories in it, and detach the mounts on it.
type dirIDs struct {
	// isUsed is set with the first ID. Until then nothing takes mu.
	isUsed atomic.Bool
	mu     sync.Mutex // guards the fields below
	byPath map[string]vfs.FileID
	last   uint64
}

func isAssigned(id vfs.FileID) bool { return id.Ino>>48 == firstDirInode>>48 }

// assign gives a directory's ID, which it makes if there is none.
func (d *dirIDs) assign(path string, device uint64) vfs.FileID {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byPath == nil {
		d.byPath = map[string]vfs.FileID{}
		d.isUsed.Store(true)
	}
	if _, found := d.byPath[path]; !found {
		d.last++
		d.byPath[path] = vfs.FileID{Dev: device, Ino: firstDirInode + d.last}
	}
	return d.byPath[path]
}

func (d *dirIDs) find(path string) (vfs.FileID, bool) {
	if !d.isUsed.Load() {
		return vfs.FileID{}, false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	id, found := d.byPath[path]
	return id, found
}

// apply gives the attributes of the host's file at path as the kernel is to see them.
func (d *dirIDs) apply(path string, attr vfs.Attr) vfs.Attr {
	if attr.IsDir() {
		if id, found := d.find(path); found {
			attr.FileID = id
		}
	}
	return attr
}

func (d *dirIDs) forget(path string) {
	if d.isUsed.Load() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.byPath, path)
	}
}

// swap exchanges the IDs at and beneath two paths, of which one has been renamed to the other.
func (d *dirIDs) swap(a, b string) {
	if !d.isUsed.Load() {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	swapped := make(map[string]vfs.FileID, len(d.byPath))
	for path, id := range d.byPath {
		if hostpath.Within(path, a) {
			path = b + path[len(a):]
		} else if hostpath.Within(path, b) {
			path = a + path[len(b):]
		}
		swapped[path] = id
	}
	d.byPath = swapped
}
