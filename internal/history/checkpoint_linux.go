package history

import (
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// priority says how hard the Recorder tries to back up a file's content.
type priority uint8

const (
	// essential content is backed up. If that fails, Settings.WhenLost decides whether the change goes ahead.
	essential priority = iota
	// bestEffort is for a large file that the session made before a checkpoint. It is backed up only if there is room, because an
	// agent must be able to free the space that it has filled.
	bestEffort
	// disposable content lies in a generated folder. Its backup is dropped when essential content needs the space.
	disposable
)

// largeFileSize is the size from which removing a file frees space that matters.
const largeFileSize = 1 << 20

// priorityOverride carries a file's priority across a checkpoint, for as long as the file keeps lastStamp.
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

// Checkpoint lets the changes that follow be undone separately from the earlier ones. No create, link, rename or removal may be in
// progress.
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
		case (!f.hasInitialState || f.priority == bestEffort) && f.lastStamp.Size >= largeFileSize:
			r.priorityOverrides[id] = priorityOverride{priority: bestEffort, lastStamp: f.lastStamp}
		case f.pendingBackup != nil && f.priority == essential:
			// The file was only renamed, perhaps into a generated folder, so its content is still the user's.
			r.priorityOverrides[id] = priorityOverride{priority: essential, lastStamp: f.lastStamp}
		}
	}
	r.names = map[string]trackedPath{}
	r.files = map[vfs.FileID]*trackedFile{}
	r.interim = map[string]*trackedFile{}
	r.checkpoint = number
	r.hasChanges = false
}

// priorityOf returns the priority of the content of the file at path. The caller holds mu.
func (r *Recorder) priorityOf(path string, attr *vfs.Attr) priority {
	if override, ok := r.priorityOverrides[attr.FileID]; ok && override.lastStamp == stampOf(attr) {
		return override.priority
	}
	if r.session.Generated.Contains(path) {
		return disposable
	}
	return essential
}
