package history

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/quote"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

const (
	// maxJournal bounds a journal, which goes on when the store is full so that new files can still be told from old.
	maxJournal = 1 << 30
	// soon is less time than anyone takes to ask for a diff.
	soon = 2 * time.Millisecond
)

// Session says whose history a Keeper keeps.
type Session struct {
	StateDir, ID, Root string
	// Undo says that it takes another back. It then prunes nothing, as an older session may be the next to be undone.
	Undo bool
	// Begun is called once there is a history.
	Begun func()
}

// Keeper keeps one session's history. It is safe for concurrent use, and a nil Keeper keeps nothing.
//
// Its caller lets no two changes of one name overlap, and none beneath a folder that is moving.
type Keeper struct {
	session  Session
	tree     *tree.Tree
	shelf    shelf
	settings atomic.Pointer[Settings]

	mu sync.Mutex // guards all below, and the tracked files
	// journal and kept are nil until the first change.
	journal, kept *os.File
	// broken is why the journal has ended early.
	broken  error
	pending []byte // facts that the journal has yet to get
	// later is set while facts that can wait are pending.
	later    *time.Timer
	written  int64
	space    space
	names    map[string]name
	files    map[vfs.FileID]*tracked
	interim  map[string]*tracked
	numbered int
}

// NewKeeper keeps the history of changes to t. It writes nothing until the first.
func NewKeeper(t *tree.Tree, session Session, settings Settings) *Keeper {
	k := &Keeper{session: session, tree: t, shelf: shelfOf(session.StateDir, session.ID)}
	k.space.stateDir = session.StateDir
	k.Use(settings)
	if !session.Undo {
		k.space.working.Go(func() { k.space.survey() })
	}
	return k
}

// Use changes the settings for the changes that follow.
func (k *Keeper) Use(settings Settings) {
	if k != nil {
		k.settings.Store(&settings)
	}
}

// begin makes the store ready. Like the rest of this file's methods, it needs mu.
func (k *Keeper) begin() {
	if k.names != nil {
		return
	}
	k.names, k.files, k.interim = map[string]name{}, map[vfs.FileID]*tracked{}, map[string]*tracked{}
	if !k.session.Undo {
		k.space.measure(k.session.Root, k.session.ID)
	}
	if err := k.create(); err != nil {
		k.giveUp(err)
	}
	k.session.Begun()
	k.noteFolder(".")
}

func (k *Keeper) create() (err error) {
	// An id is free again once its session's folder has been removed by hand.
	k.space.remove(stored{shelf: k.shelf})
	if err = os.MkdirAll(k.shelf.path(keptName), 0o700); err != nil {
		return err
	} else if k.kept, err = os.Open(k.shelf.path(keptName)); err != nil {
		return err
	} else if k.journal, err = os.OpenFile(k.shelf.path(journalName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return err
	}
	return k.shelf.describe(k.about())
}

func (k *Keeper) about() about {
	return about{V: version, Root: quote.Text(k.session.Root), Limits: k.settings.Load().Limits}
}

func (k *Keeper) note(f fact) { k.pending = f.appendTo(k.pending) }

// flush writes the pending facts. After a failure none is ever written: a path's
// next state would pass for its first.
func (k *Keeper) flush() error {
	facts := k.pending
	if k.pending = k.pending[:0]; cap(facts) > 1<<20 {
		k.pending = nil
	}
	if k.broken != nil || len(facts) == 0 {
		return k.broken
	}
	k.written += int64(len(facts))
	if k.written > maxJournal {
		k.giveUp(errors.New("its journal is full"))
	} else if _, err := k.journal.Write(facts); err != nil {
		k.giveUp(err)
	} else if !k.space.take(int64(len(facts)), k.settings.Load().MaxSize) {
		k.space.own += int64(len(facts))
	}
	return k.broken
}

// flushSoon is for facts that only narrow down what the journal says already. They mostly go with the next change's.
func (k *Keeper) flushSoon() {
	if k.later != nil || len(k.pending) == 0 {
		return
	}
	k.later = time.AfterFunc(soon, func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.later = nil
		_ = k.flush() // the next change will report it
	})
}

func (k *Keeper) giveUp(err error) {
	k.broken = fmt.Errorf("history cannot be written: %w", cause(err))
	_ = os.WriteFile(k.shelf.path(incompleteName), nil, 0o600) // even a full disk usually has room for that
}

// cause leaves out the path of the store, which is not for the agent to know.
func cause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// Close ends the history. No change may be under way.
func (k *Keeper) Close() error {
	if k == nil {
		return nil
	}
	defer k.space.working.Wait()
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.journal == nil {
		return k.broken
	}
	k.settleUnseen()
	err := k.flush()
	a := k.about()
	a.Ended, a.Bytes = time.Now().UTC(), k.space.own
	return cmp.Or(err, k.journal.Close(), k.kept.Close(), k.shelf.describe(a))
}
