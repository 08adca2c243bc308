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
	// maxJournal bounds a journal. It goes on when the store is full, so that new files can still be told from old.
	maxJournal = 1 << 30
	// flushDelay is less time than anyone takes to ask for a diff.
	flushDelay = 2 * time.Millisecond
)

// Session says whose history a Recorder keeps.
type Session struct {
	StateDir, ID, Root string
	// IsUndo says that it takes another back. It then removes no history, as an older session may be the next to be undone.
	IsUndo bool
	// Begun is called once there is a history.
	Begun func()
	// Generated may be nil.
	Generated *generated.Folders
}

// Recorder keeps the history of one tree in one session. It is safe for concurrent use, and a nil Recorder keeps nothing.
//
// Its caller lets no two changes of one name overlap, and none beneath a folder that is moving.
// The order of the locks is: a file's original, the git directory's mu, the root's mu, the budget's mu.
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
	// begun is zero until the first change.
	firstChange time.Time
	// journal and kept are nil until the first change.
	journal, backupDir *os.File
	journalSize        int64
	// broken is why the journal has ended early.
	journalErr error
	// pending are the facts that the journal has yet to get.
	pending                []byte
	flushTimer, stampTimer *time.Timer
	lastNumber             int
	// checkpoint is the latest one's number, and hasChanges says that the journal has facts after it.
	checkpoint int
	hasChanges bool

	// These three are emptied at each checkpoint.
	names map[string]trackedPath
	files map[vfs.FileID]*trackedFile
	// interim has, for each path, the latest kept version that someone else wrote between the session's changes.
	interim map[string]*trackedFile

	// unsettled are the open files whose latest stamp the journal lacks.
	unstamped map[*trackedFile]bool
	// carried is what is remembered of files across checkpoints.
	priorityOverrides map[vfs.FileID]priorityOverride
	// disposable is the kept content of generated folders, oldest first.
	disposable []backupFile
}

// NewRecorder keeps the history of changes to t. It writes nothing until the first.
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
	git := newRecorder(t, session, sessionDir(r.dir.path(gitName)))
	git.settings = r.settings
	git.budget = r.budget
	git.parent = r
	git.head = head
	return git
}

func newRecorder(t *tree.Tree, session Session, s sessionDir) *Recorder {
	return &Recorder{
		session:           session,
		tree:              t,
		dir:               s,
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

// begin makes the store ready for a change. It needs mu, as do the other unexported methods in this file.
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
		// An id is free again once its session's folder has been removed by hand.
		_ = r.dir.remove()
		if !r.session.IsUndo {
			r.budget.measureOthers(r.session)
		}
		r.session.Begun()
	}
	return r.withRoom(func() (err error) {
		if err := os.MkdirAll(r.dir.path(backupDirName), 0o700); err != nil {
			return err
		}
		if r.journal == nil {
			if r.journal, err = os.OpenFile(r.dir.path(journalName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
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

func (r *Recorder) withRoom(write func() error) error {
	return sessionstore.WithRoom(r.session.StateDir, write)
}

func (r *Recorder) metadata() metadata {
	return metadata{V: formatVersion, Begun: r.firstChange, Root: quote.Text(r.session.Root), Head: quote.Text(r.head), Limits: r.settings.Load().Limits}
}

func (r *Recorder) queue(entry journalEntry) { r.pending = entry.appendTo(r.pending) }

// flush writes the pending facts. After a failure none is ever written, or a path's next state would pass for its first.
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
	if r.journalSize > maxJournal {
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

// flushSoon is for facts that only narrow down what the journal says already. They mostly go with the next change's.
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

func (r *Recorder) abandonJournal(err error) {
	r.journalErr = fmt.Errorf("history cannot be written: %w", rootCause(err))
	_ = os.WriteFile(r.dir.path(incompleteName), nil, 0o600) // even a full disk usually has room for that
}

// cause leaves out the path of the store, which is not for the agent to know.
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
