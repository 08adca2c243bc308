package history

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history/generated"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

const (
	// maxJournalSize is the journal's own limit. The journal keeps growing when the store has no room for backups, so that undo can
	// still tell new files from old ones.
	maxJournalSize = 1 << 30
	// flushDelay is how long flushSoon waits. It is shorter than the time that anyone takes to ask for a diff.
	flushDelay = 2 * time.Millisecond
)

// Session says whose history a Recorder keeps.
type Session struct {
	StateDir, ID, Root string
	// IsUndo is set for a session that undoes another. It never removes an older history to make room, because that session may be the
	// next to be undone.
	IsUndo bool
	// Begun is called before the first change, once the history has been created or its creation has failed.
	Begun func()
	// Generated recognises the folders whose backups are disposable. It may be nil.
	Generated *generated.Folders
}

// Recorder records the history of one tree in one session. It is safe for concurrent use, and a nil Recorder records nothing.
//
// The caller must not let two changes of one name overlap, nor make a change beneath a folder that is being renamed. The lock
// order is: a file's backupLock, the git directory Recorder's mu, the root Recorder's mu, the budget's mu.
type Recorder struct {
	session  Session
	tree     *tree.Tree
	dir      sessionDir
	settings *atomic.Pointer[Settings]
	budget   *budget
	// parent and head are set in the Recorder of a linked worktree's git directory.
	parent *Recorder
	head   string

	mu sync.Mutex // guards all below, and the tracked files
	// firstChange is when the first change was made, and zero until then.
	firstChange time.Time
	// journal and backupDir are nil until the first change.
	journal, backupDir *os.File
	journalSize        int64
	// journalErr is the error that ended the journal early, if any.
	journalErr error
	// pending holds the encoded entries that have not been written to the journal yet.
	pending                []byte
	flushTimer, stampTimer *time.Timer
	lastNumber             int
	// checkpoint is the number of the latest checkpoint. hasChanges is set if the journal has entries after it.
	checkpoint int
	hasChanges bool

	// names, files and interim are emptied at each checkpoint.
	names map[string]trackedPath
	files map[vfs.FileID]*trackedFile
	// interim has, for each path, the latest backed-up version that someone else wrote between two of the session's changes.
	interim map[string]*trackedFile

	// unstamped are the open files whose latest stamp the journal lacks.
	unstamped map[*trackedFile]bool
	// priorityOverrides is the only per-file state that survives a checkpoint.
	priorityOverrides map[vfs.FileID]priorityOverride
	// disposable lists the backups of files in generated folders, oldest first.
	disposable []backupFile
}

// NewRecorder returns a Recorder for changes to t. It writes nothing until the first change.
func NewRecorder(t *tree.Tree, session Session, settings Settings) *Recorder {
	r := newRecorder(t, session, sessionDirOf(session.StateDir, session.ID))
	r.settings = &atomic.Pointer[Settings]{}
	r.budget = &budget{}
	r.Use(settings)
	return r
}

// ForGitDirectory gives a Recorder for a linked worktree's common directory t, which lies at dir.
// head is the path of the worktree's HEAD in it. Close it before r.
func (r *Recorder) ForGitDirectory(t *tree.Tree, dir, head string) *Recorder {
	if r == nil {
		return nil
	}
	session := r.session
	session.Root = dir
	session.Generated = nil
	git := newRecorder(t, session, sessionDir(r.dir.path(gitHistoryName)))
	git.settings = r.settings
	git.budget = r.budget
	git.parent = r
	git.head = head
	return git
}

func newRecorder(t *tree.Tree, session Session, dir sessionDir) *Recorder {
	return &Recorder{
		session:           session,
		tree:              t,
		dir:               dir,
		names:             map[string]trackedPath{},
		files:             map[vfs.FileID]*trackedFile{},
		interim:           map[string]*trackedFile{},
		unstamped:         map[*trackedFile]bool{},
		priorityOverrides: map[vfs.FileID]priorityOverride{},
	}
}

// Use changes the settings for the changes that follow.
func (r *Recorder) Use(settings Settings) {
	if r != nil {
		r.settings.Store(&settings)
	}
}

// Keeps reports whether a file at path is sure to be kept before it is removed, unless a person says otherwise.
func (r *Recorder) Keeps(path string) bool {
	if r == nil {
		return false
	}
	settings := r.settings.Load()
	return settings.WhenLost != Allow && !settings.excludes(path)
}

// begin creates the store at the first change, and journals the checkpoint at the first change after one. The caller holds mu, as
// for all the unexported methods below.
func (r *Recorder) begin() {
	if r.firstChange.IsZero() {
		r.firstChange = time.Now().UTC()
		if err := r.createSessionDir(); err != nil {
			r.abandonJournal(err)
		}
	}
	if r.hasChanges {
		return
	}
	r.hasChanges = true
	if r.checkpoint > 0 {
		r.queue(journalEntry{Kind: kindCheckpoint, Number: r.checkpoint})
	}
	r.trackFolder(".")
}

func (r *Recorder) createSessionDir() error {
	if r.parent != nil {
		r.parent.mu.Lock()
		r.parent.begin()
		r.parent.flushSoon()
		r.parent.mu.Unlock()
	} else {
		// A session's id can be reused once its folder has been removed by hand, so a stale history may be here.
		_ = r.dir.remove()
		if !r.session.IsUndo {
			r.budget.measureOthers(r.session)
		}
		// Mark the session only after the attempt to create its history. If the server were killed between an earlier mark and that
		// attempt, undo would report a lost history for a session that changed nothing.
		defer r.session.Begun()
	}
	return r.withRoom(func() (err error) {
		if err := os.MkdirAll(r.dir.path(backupDirName), 0o700); err != nil {
			return err
		}
		if r.journal == nil {
			r.journal, err = os.OpenFile(r.dir.path(journalName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
			if err != nil {
				return err
			}
		}
		if err := r.dir.writeMetadata(r.metadata()); err != nil {
			return err
		}
		r.backupDir, err = os.Open(r.dir.path(backupDirName))
		return err
	})
}

// withRoom calls write, and calls it again if the disk was full and the state directory's reserve could be freed.
func (r *Recorder) withRoom(write func() error) error {
	return sessionstore.WithRoom(r.session.StateDir, write)
}

func (r *Recorder) metadata() metadata {
	return metadata{
		V:      formatVersion,
		Begun:  r.firstChange,
		Root:   quote.Text(r.session.Root),
		Head:   quote.Text(r.head),
		Limits: r.settings.Load().Limits,
	}
}

func (r *Recorder) queue(entry journalEntry) { r.pending = entry.appendTo(r.pending) }

// flush writes the pending entries. After one failure it writes nothing more: with an entry missing, a reader would take a path's
// later state for its first.
func (r *Recorder) flush() error {
	lines := r.pending
	r.pending = r.pending[:0]
	if cap(lines) > 1<<20 {
		r.pending = nil
	}
	if r.journalErr != nil || len(lines) == 0 {
		return r.journalErr
	}
	r.journalSize += int64(len(lines))
	if r.journalSize > maxJournalSize {
		r.abandonJournal(errors.New("its journal is full"))
		return r.journalErr
	}
	r.budget.add(int64(len(lines)))
	err := r.withRoom(func() error {
		n, err := r.journal.Write(lines)
		lines = lines[n:]
		return err
	})
	if err != nil {
		r.abandonJournal(err)
	}
	return r.journalErr
}

// flushSoon flushes after flushDelay. It is for entries that only report the result of an announced change, so most of them share
// a write with the next change's entries.
func (r *Recorder) flushSoon() {
	if r.flushTimer != nil || len(r.pending) == 0 {
		return
	}
	r.flushTimer = time.AfterFunc(flushDelay, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.flushTimer = nil
		_ = r.flush() // the next change will report it
	})
}

// abandonJournal stops all further writes to the journal, and marks the history as incomplete.
func (r *Recorder) abandonJournal(err error) {
	r.journalErr = fmt.Errorf("history cannot be written: %w", rootCause(err))
	_ = os.WriteFile(r.dir.path(incompleteName), nil, 0o600) // even a full disk usually has room for an empty file
}

// rootCause unwraps err completely. That drops the path of the store, which the agent must not learn.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// Close ends the history. No change may be under way.
func (r *Recorder) Close() error {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.backupDir == nil {
		return r.journalErr
	}
	r.queueAllStamps()
	err := r.flush()
	m := r.metadata()
	m.Ended = time.Now().UTC()
	m.Bytes = r.budget.used()
	return cmp.Or(err, r.journal.Close(), r.backupDir.Close(), r.withRoom(func() error { return r.dir.writeMetadata(m) }))
}
