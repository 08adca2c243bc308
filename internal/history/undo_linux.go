package history

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/quote"
	sessions "github.com/sandboxfs/sandboxfs/internal/state"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Undoing is how to undo.
type Undoing struct {
	Paths []string
	Force bool
	// As is the session under which the undo's own changes are kept.
	As Session
	// Planned hears what is to be done before anything is, and Progress how far that has got.
	Planned  func([]Step)
	Progress func(done, total int)
}

// undo carries out a plan. Before it changes a path it says so in the journal, so that a
// second undo does not take a half-restored file for someone else's work.
type undo struct {
	*plan
	keeper  *Keeper
	journal *os.File
	// placed is where each reused file is at the moment, or where a new one was first made.
	placed   map[*object]string
	repaired map[*object]bool
	// timed are the folders that get their earlier time back.
	timed    map[*entry]bool
	progress func()
}

// Undo puts paths back as they were, or all if there are none. It gives what it did and left alone.
func (p *Past) Undo(how Undoing) (steps []Step, err error) {
	lock, err := p.shelf.lock()
	if err != nil {
		return nil, fmt.Errorf("another undo of this session is under way; wait for it to end: %w", err)
	}
	defer lock.Close() //nolint:errcheck // only locked
	u := &undo{plan: &plan{Past: p}, placed: map[*object]string{}, repaired: map[*object]bool{}, timed: map[*entry]bool{}}
	if u.journal, err = p.amend(); err != nil {
		return nil, err
	}
	how.As.Undo = true
	u.keeper = NewKeeper(p.tree, how.As, Settings{Limits: p.about.Limits, Required: !how.Force})
	defer func() { err = errors.Join(err, u.keeper.Close(), u.journal.Close()) }()
	u.openFolders()
	u.plan = p.plan(how.Paths, how.Force)
	how.Planned(u.steps())
	const passes = 3
	done, total := 0, len(u.todo)
	u.progress = func() {
		done++
		how.Progress(done/passes, total)
	}
	u.run()
	return u.steps(), nil
}

// amend opens the journal for an undo's own facts, and reads what an earlier undo has added.
func (p *Past) amend() (*os.File, error) {
	journal, err := os.OpenFile(p.shelf.path(journalName), os.O_RDWR|os.O_APPEND, 0)
	if err == nil && !sessions.Running(p.stateDir, p.id) {
		err = dropTornLine(journal)
	}
	if err == nil {
		err = p.replay()
	}
	return journal, err
}

// dropTornLine cuts off what a killed process wrote of its last line.
func dropTornLine(journal *os.File) error {
	info, err := journal.Stat()
	if err != nil {
		return err
	}
	last := []byte{0}
	for end := info.Size(); end > 0; end-- {
		if _, err := journal.ReadAt(last, end-1); err != nil {
			return err
		} else if last[0] == '\n' {
			return journal.Truncate(end)
		}
	}
	return journal.Truncate(0)
}

func (u *undo) note(kind string, paths ...string) error {
	var facts []byte
	for _, path := range paths {
		facts = fact{Fact: kind, Path: quote.Text(path)}.appendTo(facts)
	}
	_, err := u.journal.Write(facts)
	return err
}

func (u *undo) run() {
	folders := u.foldersToFinish()
	for _, e := range u.sorted {
		u.attempt(e, u.setAside)
		u.dropStray(e.was)
	}
	for _, e := range slices.Backward(u.sorted) {
		u.attempt(e, u.clear)
	}
	for _, e := range u.sorted {
		u.attempt(e, u.restore)
	}
	_ = u.remove(vfs.OwnFolder, true) // it stays if anything is still set aside in it
	for _, e := range slices.Backward(folders) {
		if err := u.finishFolder(e); err != nil && u.todo[e] {
			u.fail(e, err)
		}
	}
}

// attempt takes one step for a path that is still in the plan.
func (u *undo) attempt(e *entry, step func(*entry) error) {
	if !u.todo[e] {
		return
	}
	if err := step(e); err != nil {
		u.fail(e, err)
	}
	u.progress()
}

// fail says what has become of the file, if it is neither as the session left it nor as it was.
func (u *undo) fail(e *entry, err error) {
	why := "it cannot be put back: " + err.Error()
	if at := u.placed[e.was]; within(at, vfs.OwnFolder) {
		why += "; the earlier file waits in " + quote.Single(at) + " for the next undo"
	} else if errors.As(err, new(halfFilled)) {
		why += "; it is incomplete until the next undo"
	}
	u.leaveOut(e, why)
}

// setAside moves a file that needs its earlier name back to where nothing is in its way, and
// no sandbox can see it. Its name there is one more in the journal, for a second undo to find.
func (u *undo) setAside(e *entry) error {
	o := e.holds
	if o == nil || !o.reused || !u.wanted(o) || u.source(o) != e || e.was == o {
		return nil
	} else if within(e.path, vfs.OwnFolder) {
		u.placed[o], e.now = e.path, nil
		return nil
	}
	aside := vfs.Join(vfs.OwnFolder, u.id+"."+strconv.Itoa(o.number))
	err := u.make(vfs.OwnFolder, vfs.New{Mode: syscall.S_IFDIR | 0o700})
	if err == nil || err == syscall.EEXIST {
		err = errors.Join(u.note(factWas, aside), u.note(factUndoing, aside, e.path))
	}
	if err == nil {
		err = u.rename(e.path, aside)
	}
	if err == nil {
		u.placed[o], e.now = aside, nil
	} else if !o.lazy() {
		o.reused = false // on another filesystem, say, where it is made anew
		return nil
	}
	return err
}

// clear removes what is at a path, unless that stays.
func (u *undo) clear(e *entry) error {
	if e.stays() || e.now == nil {
		return nil
	} else if o := e.holds; o != nil && o.lazy() && o.home() == nil && u.placed[o] == "" {
		return errors.New("it is all that is left of " + quote.Single(o.names[0].path))
	} else if err := u.note(factUndoing, e.path); err != nil {
		return err
	}
	return u.remove(e.path, e.now.isDir())
}

// dropStray takes away the link that a crash left between the store and a file still in the tree.
func (u *undo) dropStray(o *object) {
	if o != nil && o.stray && !sessions.Running(u.stateDir, u.id) {
		_ = os.Remove(u.shelf.kept(o.number)) // it does no harm but to the count of links
	}
}

// keeping makes a change under the undo's own history.
func keeping(c *Change, act func() error) error {
	err := forbidden(c)
	if err == nil {
		err = act()
	}
	c.Done(err == nil)
	return err
}

func forbidden(c *Change) error {
	if loss := c.Loss(); loss != nil && loss.Forbids {
		return errors.New(irreversible(loss.Reason))
	}
	return nil
}

func (u *undo) remove(path string, isDir bool) error {
	attr, err := u.tree.Stat(path)
	if err != nil {
		return err
	}
	return keeping(u.keeper.Removing(path, &attr, false), func() error {
		return u.tree.InParent(path, func(dir *tree.Folder, name string) error { return dir.Remove(name, isDir) })
	})
}
