package gate

import (
	"sync"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/enforce/notify"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// scratchTime is how long a new file stays scratch after it is closed.
const scratchTime = 10 * time.Second

// creator is a thread group, or a user whose processes are out of sight. The
// command's name is part of it, as a shell runs its last command in its own place.
type creator struct {
	process notify.Process
	uid     uint32
}

func (g *Gate) creator(c vfs.Caller) creator { return creator{g.processes.Identify(c.TID), c.UID} }

// scratchFile is a new file, which its creator may treat as a temporary.
type scratchFile struct {
	id        vfs.FileID
	path      string // an inode number alone may be reused by the host
	creator   creator
	exclusive bool      // created with O_EXCL, or a journal
	expires   time.Time // zero while it is open; guarded by scratchTable.mu
	born      vfs.Time  // set with expires
}

type scratchTable struct {
	mu       sync.Mutex
	files    map[vfs.FileID]*scratchFile
	expiring []*scratchFile // in order of expiry
	sweeper  *time.Timer    // set while anything is expiring
}

func (t *scratchTable) add(id vfs.FileID, path string, by creator, exclusive bool) *scratchFile {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.files == nil {
		t.files = map[vfs.FileID]*scratchFile{}
	}
	f := &scratchFile{id: id, path: path, creator: by, exclusive: exclusive}
	t.files[id] = f
	return f
}

func (t *scratchTable) find(id vfs.FileID, path string) (f *scratchFile, born vfs.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if f := t.files[id]; f != nil && f.path == path && (f.expires.IsZero() || time.Now().Before(f.expires)) {
		return f, f.born
	}
	return nil, born
}

func (t *scratchTable) drop(id vfs.FileID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.files, id)
}

func (t *scratchTable) closed(f *scratchFile, born vfs.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f.expires, f.born = time.Now().Add(scratchTime), born
	t.expiring = append(t.expiring, f)
	if t.sweeper == nil {
		t.sweeper = time.AfterFunc(scratchTime, t.sweep)
	}
}

func (t *scratchTable) sweep() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for now := time.Now(); len(t.expiring) > 0 && !now.Before(t.expiring[0].expires); t.expiring = t.expiring[1:] {
		if f := t.expiring[0]; t.files[f.id] == f {
			delete(t.files, f.id)
		}
		t.expiring[0] = nil
	}
	if len(t.expiring) > 0 {
		t.sweeper.Reset(time.Second)
		return
	}
	t.expiring, t.sweeper = nil, nil
	if len(t.files) == 0 {
		t.files = nil // a map never shrinks
	}
}

func (t *scratchTable) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sweeper != nil {
		t.sweeper.Stop()
	}
}

// scratchOf gives the file at path if it is scratch for the caller.
func (g *Gate) scratchOf(c vfs.Caller, id vfs.FileID, path string) *scratchFile {
	f, born := g.scratch.find(id, path)
	if f == nil || f.creator != g.creator(c) || g.judge().pipeline.NamesExactly(path) || g.reborn(path, born) {
		return nil
	}
	return f
}

// reborn reports whether the host has removed a closed file and made another of
// that name, to which ext4 gives the same inode number.
func (g *Gate) reborn(path string, born vfs.Time) bool {
	if born == (vfs.Time{}) {
		return false
	}
	now, err := g.tree.Ref(path)
	if err != nil {
		return true
	}
	defer now.Close()
	return now.Born() != born
}

// renewer gives a function that starts a scratch file's time afresh, even if it has run out by then.
func (t *scratchTable) renewer(id vfs.FileID, path string) func() {
	f, _ := t.find(id, path)
	return func() {
		t.mu.Lock()
		closed := f != nil && !f.expires.IsZero()
		t.mu.Unlock()
		if closed {
			t.closed(t.add(id, path, f.creator, f.exclusive), f.born)
		}
	}
}
