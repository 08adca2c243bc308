package history

import (
	"errors"
	"iter"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// UndoOptions say how to undo. The snapshot's view says how far, and whether by force.
type UndoOptions struct {
	Paths []string
	// Recorder keeps the undo's own changes.
	Recorder *Recorder
	// Planned hears what is to be done, once folders have been moved back. Progress hears how far the rest has got.
	Planned  func(iter.Seq[Step])
	Progress func(done, total int)
}

// UndoSettings are those for an undo's own Recorder. Only force lets it do what could not be undone in turn.
func (h *History) UndoSettings(force bool) Settings {
	settings := Settings{Limits: h.Parts[0].metadata.Limits, WhenLost: Refuse}
	if force {
		settings.WhenLost = Allow
	}
	return settings
}

// undo carries out a plan. Before it changes a path it says so in the journal, so that a
// second undo does not take a half-restored file for someone else's work.
type undo struct {
	*plan
	recorder *Recorder
	writer   tree.Writer
	journal  *os.File
	// finished are facts that can wait for the next write. Without them a path only counts as unfinished.
	finished []byte
	// placed is where each reused file is at the moment, or where a file with several names was first made.
	placed   map[*object]string
	repaired map[*object]bool
	progress func()
}

// Undo puts paths back as they were, or all if there are none, and gives what it did and left alone.
// The history must have been locked before the snapshot was read.
func (s *Snapshot) Undo(options UndoOptions) (iter.Seq[Step], error) {
	journal, err := s.openForAmending()
	if err != nil {
		return nil, err
	}
	defer journal.Close() //nolint:errcheck // each write has reported
	u := &undo{
		plan:     &plan{Snapshot: s},
		recorder: options.Recorder,
		writer:   tree.NewWriter(),
		journal:  journal,
		placed:   map[*object]string{},
		repaired: map[*object]bool{},
	}
	u.openFolders()
	u.plan = s.plan(options.Paths)
	moves, err := u.moveFolders(options.Paths)
	if err != nil {
		return nil, err
	}
	steps := afterMoves(moves, u.steps(func(*entry) bool { return false }))
	options.Planned(steps)

	const passes = 3
	done, total := 0, 0
	for _, e := range s.sorted {
		if e.isTodo {
			total++
		}
	}
	u.progress = func() {
		done++
		options.Progress(done/passes, total)
	}
	u.run()
	return steps, nil
}

// openForAmending opens the journal for an undo's own facts.
func (s *Snapshot) openForAmending() (*os.File, error) {
	journal, err := os.OpenFile(s.store.path(journalName), os.O_RDWR|os.O_APPEND, 0)
	if err != nil || sessionstore.Running(s.stateDir, s.id) {
		return journal, err
	}
	if err := dropTornLine(journal); err != nil {
		return nil, errors.Join(err, journal.Close())
	}
	return journal, nil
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
		}
		if last[0] == '\n' {
			return journal.Truncate(end)
		}
	}
	return journal.Truncate(0)
}

func (u *undo) withRoom(write func() error) error { return sessionstore.WithRoom(u.stateDir, write) }

// write appends facts to the journal, after those that have been waiting.
func (u *undo) write(facts []byte) error {
	rest := append(u.finished, facts...)
	u.finished = rest[:0]
	if len(rest) == 0 {
		return nil
	}
	return u.withRoom(func() error {
		n, err := u.journal.Write(rest)
		rest = rest[n:]
		return err
	})
}

func (u *undo) noteUndoing(paths ...string) error {
	var facts []byte
	for _, path := range paths {
		facts = fact{Fact: factUndoing, Path: quote.Text(path)}.appendTo(facts)
	}
	return u.write(facts)
}

func (u *undo) noteUndone(path string, left stamp) {
	u.finished = fact{Fact: factUndone, Path: quote.Text(path), Stamp: &left}.appendTo(u.finished)
}

func (u *undo) run() {
	folders := u.markFolders()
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
	if attr, err := u.tree.Stat(vfs.OwnFolder); err == nil {
		_ = u.remove(vfs.OwnFolder, &attr) // it stays if anything is still set aside in it
	}
	for _, e := range slices.Backward(folders) {
		if err := u.finishFolder(e); err != nil && e.isTodo {
			u.fail(e, err)
		}
	}
	_ = u.write(nil) // the next undo finds those paths as they should be
}

// attempt takes one step for a path that is still in the plan.
func (u *undo) attempt(e *entry, step func(*entry) error) {
	if !e.isTodo {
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
	e.isTodo = false
	e.hasFailed = true
	e.reason = why
}

// setAside moves a file that needs its earlier name back to where nothing is in its way, and
// no sandbox can see it. Its name there is one more in the journal, for a second undo to find.
func (u *undo) setAside(e *entry) error {
	o := e.holds
	if o != nil && o.isReused && o.isKept() && o.was.Links == 1 && u.isShortOfRoom(e.now.Size+o.was.Size) {
		o.isReused = false // rewriting it would take a copy of each version, and replacing it takes none
	}
	if o == nil || !o.isReused || !o.isWanted() || u.source(o) != e || e.was == o {
		return nil
	}
	aside := e.path
	if !within(aside, vfs.OwnFolder) {
		aside = vfs.Join(vfs.OwnFolder, u.id+"."+strconv.Itoa(o.number))
		err := u.moveAside(e.path, aside)
		if err != nil && !o.isOnlyInPlace() {
			o.isReused = false // on another filesystem, say, where it is made anew
			return nil
		} else if err != nil {
			return err
		}
	}
	u.placed[o] = aside
	e.now = nil
	return nil
}

func (u *undo) moveAside(path, aside string) error {
	if err := u.make(vfs.OwnFolder, vfs.CreateSpec{Mode: syscall.S_IFDIR | 0o700}); err != nil && err != syscall.EEXIST {
		return err
	}
	u.finished = fact{Fact: factWas, Path: quote.Text(aside)}.appendTo(u.finished)
	if err := u.noteUndoing(aside, path); err != nil {
		return err
	}
	return u.rename(path, aside)
}

// isShortOfRoom reports whether copying so many bytes would take much of what the store's disk has free.
func (u *undo) isShortOfRoom(size int64) bool {
	var disk unix.Statfs_t
	if unix.Statfs(string(u.store), &disk) != nil || disk.Blocks == 0 {
		return false
	}
	free := int64(disk.Bavail) * disk.Bsize
	return free < new(budget).freeSpaceNeeded(claim{space: size + block}, int64(disk.Blocks)*disk.Bsize)
}

// clear removes what is at a path, unless that stays.
func (u *undo) clear(e *entry) error {
	if e.staysInPlace() || e.now == nil {
		return nil
	}
	if o := e.holds; o != nil && o.isOnlyInPlace() && o.home() == nil && u.placed[o] == "" {
		return errors.New("it is all that is left of " + quote.Single(o.names[0].path))
	}
	attr, err := u.tree.Stat(e.path)
	if err != nil {
		return err
	}
	if err := u.checkUnedited(e.now, &attr); err != nil {
		return err
	}
	if err := u.noteUndoing(e.path); err != nil {
		return err
	}
	return u.remove(e.path, &attr)
}

// dropStray takes away the link that a crash left between the store and a file still in the tree.
func (u *undo) dropStray(o *object) {
	if o != nil && o.strayAs != 0 && !sessionstore.Running(u.stateDir, u.id) {
		_ = os.Remove(u.store.kept(o.strayAs)) // it does no harm but to the count of links
	}
}
