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
	bestEffort
	// disposable content lies in a generated folder. It is kept while there is room.
	disposable
)

// largeFile is the size from which removing a file frees space that matters.
const largeFile = 1 << 20

// carriedFile is a file whose priority does not follow from where it lies after a checkpoint.
type priorityOverride struct {
	priority  priority
	lastStamp stamp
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
	r.queueAllStamps()
	_ = r.flush() // the next change will report it
	for id, f := range r.files {
		switch {
		case (!f.hasInitialState || f.priority == bestEffort) && f.lastStamp.Size >= largeFile:
			r.priorityOverrides[id] = priorityOverride{bestEffort, f.lastStamp}
		case f.pendingBackup != nil && f.priority == essential:
			// It was only renamed, perhaps into a generated folder.
			r.priorityOverrides[id] = priorityOverride{essential, f.lastStamp}
		}
	}
	r.names = map[string]trackedPath{}
	r.files = map[vfs.FileID]*trackedFile{}
	r.interim = map[string]*trackedFile{}
	r.checkpoint = number
	r.hasChanges = false
}

// priorityOf needs mu.
func (r *Recorder) priorityOf(path string, attr *vfs.Attr) priority {
	if carried, ok := r.priorityOverrides[attr.FileID]; ok && carried.lastStamp == stampOf(attr) {
		return carried.priority
	}
	if r.session.Generated.Holds(path) {
		return disposable
	}
	return essential
}
