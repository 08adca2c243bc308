package staging

import (
	"sync"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/clock"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

const (
	// TempTTL is how long a new file stays a temp file after it is closed.
	TempTTL = 10 * time.Second
	// sweepInterval lets one sweep remove many expired files.
	sweepInterval = time.Second
)

// ProcessKey is a thread group, or with PID 0 a user whose processes the server cannot see.
// The command's name is part of it, because a shell replaces itself with its last command.
type ProcessKey struct {
	PID     int
	Command string
	UID     uint32
}

// TempFile is a file that a process has just created.
type TempFile struct {
	ID vfs.FileID
	// Path is part of its identity, since the host may reuse an inode number.
	Path    string
	Creator ProcessKey
	// IsExclusive says that it cannot be a file that was there before.
	IsExclusive bool
	// Born is its time of birth. It is zero while the file is open, when its inode number cannot be reused.
	Born vfs.Time

	// expires is zero while the file is open.
	expires time.Time
	// original is the table's own entry, of which Find gives a copy.
	original *TempFile
}

// TempFiles is the table of a tree's temp files. It is safe for concurrent use.
type TempFiles struct {
	clock clock.Clock

	mu       sync.Mutex // guards all below, and the files
	files    map[vfs.FileID]*TempFile
	expiring []*TempFile // the earliest first
	sweeper  clock.Timer // set while anything is expiring
}

// NewTempFiles gives an empty table.
func NewTempFiles(c clock.Clock) *TempFiles { return &TempFiles{clock: c} }

// Add registers a file that is still open. Pass the result to Closed.
func (t *TempFiles) Add(f TempFile) *TempFile {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.files == nil {
		t.files = map[vfs.FileID]*TempFile{}
	}
	f.expires = time.Time{}
	f.original = &f
	t.files[f.ID] = &f
	return &f
}

// Closed starts a file's TempTTL.
func (t *TempFiles) Closed(f *TempFile, born vfs.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f.Born = born
	f.expires = t.clock.Now().Add(TempTTL)
	t.expiring = append(t.expiring, f)
	if t.sweeper == nil {
		t.sweeper = t.clock.AfterFunc(TempTTL, t.sweep)
	}
}

// Find gives the temp file with this id and path, unless it has expired.
func (t *TempFiles) Find(id vfs.FileID, path string) (TempFile, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f := t.files[id]
	if f == nil || f.Path != path || t.hasExpired(f) {
		return TempFile{}, false
	}
	return *f, true
}

// Renew starts the TempTTL of a closed file afresh, even if it was closed or has expired since Find gave found.
func (t *TempFiles) Renew(found TempFile) {
	t.mu.Lock()
	f := *found.original
	t.mu.Unlock()
	if !f.expires.IsZero() {
		t.Closed(t.Add(f), f.Born)
	}
}

// Drop is for a file that has lost its name.
func (t *TempFiles) Drop(id vfs.FileID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.files, id)
}

// Close stops the table's timer.
func (t *TempFiles) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sweeper != nil {
		t.sweeper.Stop()
	}
}

// hasExpired needs mu.
func (t *TempFiles) hasExpired(f *TempFile) bool {
	return !f.expires.IsZero() && !t.clock.Now().Before(f.expires)
}

func (t *TempFiles) sweep() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.expiring) > 0 && t.hasExpired(t.expiring[0]) {
		if f := t.expiring[0]; t.files[f.ID] == f {
			delete(t.files, f.ID)
		}
		t.expiring[0] = nil
		t.expiring = t.expiring[1:]
	}
	if len(t.expiring) > 0 {
		t.sweeper = t.clock.AfterFunc(sweepInterval, t.sweep)
		return
	}
	t.expiring = nil
	t.sweeper = nil
	if len(t.files) == 0 {
		t.files = nil // a map never gives its memory back
	}
}
