package history

import (
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// priority says how hard the Recorder tries to keep a file's content.
type priority uint8

const (
	// essential content is kept, or the person is asked.
	essential priority = iota
	// ownWork is a large file that the session made before a checkpoint. It is kept if there is room,
	// because an agent must be able to free the space that it has filled.
	ownWork
	// disposable content lies in a generated folder. It is kept while there is room.
	disposable
)

// largeFile is the size from which removing a file frees space that matters.
const largeFile = 1 << 20

// carriedFile is a file whose priority does not follow from where it lies after a checkpoint.
type carriedFile struct {
	priority priority
	left     stamp
}

// HasChanges reports whether anything has been changed since the latest checkpoint.
func (r *Recorder) HasChanges() bool {
	if r == nil {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.hasChanges
}

// Checkpoint makes the changes that follow undoable by themselves. No name may be changing.
func (r *Recorder) Checkpoint(number int) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.settleAll()
	_ = r.flush() // the next change will report it
	for id, f := range r.files {
		switch {
		case (!f.isDescribed || f.priority == ownWork) && f.left.Size >= largeFile:
			r.carried[id] = carriedFile{ownWork, f.left}
		case f.original != nil && f.priority == essential:
			// It was only renamed, perhaps into a generated folder.
			r.carried[id] = carriedFile{essential, f.left}
		}
	}
	r.names = map[string]name{}
	r.files = map[vfs.FileID]*tracked{}
	r.interim = map[string]*tracked{}
	r.checkpoint = number
	r.hasChanges = false
}

// priorityOf needs mu.
func (r *Recorder) priorityOf(path string, attr *vfs.Attr) priority {
	if carried, ok := r.carried[attr.FileID]; ok && carried.left == stampOf(attr) {
		return carried.priority
	}
	if r.session.Generated.Holds(path) {
		return disposable
	}
	return essential
}
