package history

import (
	"errors"
	"iter"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// UndoOptions say how to undo. The snapshot's view says how far, and whether by force.
type UndoOptions struct {
	Paths []string
	// Recorder records the undo's own changes, so that the undo can be undone.
	Recorder *Recorder
	// Planned is called with the steps, after renamed folders have been moved back. Progress is called as the other steps are made.
	Planned  func(iter.Seq[Step])
	Progress func(done, total int)
}

// UndoSettings returns the settings for an undo's own Recorder. Without force, the undo refuses a step that could not itself be
// undone.
func (h *History) UndoSettings(force bool) Settings {
	settings := Settings{Limits: h.Parts[0].metadata.Limits, WhenLost: Refuse}
	if force {
		settings.WhenLost = Allow
	}
	return settings
}

// undo carries out a plan. It journals each path before changing it, so that a second undo does not take a half-restored file for
// someone else's work.
type undo struct {
	*plan
	recorder *Recorder
	writer   tree.Writer
	journal  *os.File
	// pending holds "undone" entries that can wait for the next write. If they are lost, their paths only count as unfinished.
	pending []byte
	// placed has the present path of each reused file, and the first path at which a file with several links was recreated.
	placed   map[*fileRecord]string
	repaired map[*fileRecord]bool
	progress func()
}

// Undo restores options.Paths, or everything if there are none, and returns what it did and what it skipped. The history must have
// been locked before the snapshot was read.
func (s *Snapshot) Undo(options UndoOptions) (iter.Seq[Step], error) {
	journal, err := s.openJournalForAppend()
	if err != nil {
		return nil, err
	}
	defer journal.Close() //nolint:errcheck // each write has reported
	u := &undo{
		plan:     &plan{Snapshot: s},
		recorder: options.Recorder,
		writer:   tree.NewWriter(),
		journal:  journal,
		placed:   map[*fileRecord]string{},
		repaired: map[*fileRecord]bool{},
	}
	u.makeFoldersAccessible()
	u.plan = s.newPlan(options.Paths)
	moved, err := u.moveFolders(options.Paths)
	if err != nil {
		return nil, err
	}
	steps := prependMoveSteps(moved.moves, u.visibleSteps(moved))
	options.Planned(steps)

	const passes = 3 // run attempts each planned path three times
	var done, total int
	for _, e := range s.sorted {
		if e.isPlanned {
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

// openJournalForAppend opens the journal for the undo's own entries.
func (s *Snapshot) openJournalForAppend() (*os.File, error) {
	journal, err := os.OpenFile(s.dir.path(journalName), os.O_RDWR|os.O_APPEND, 0)
	if err != nil || sessionstore.Running(s.stateDir, s.id) {
		return journal, err
	}
	if err := truncatePartialLine(journal); err != nil {
		return nil, errors.Join(err, journal.Close())
	}
	return journal, nil
}

// truncatePartialLine removes an incomplete last line, which a killed process may have left.
func truncatePartialLine(journal *os.File) error {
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

// writeJournal appends the pending entries to the journal, and then lines.
func (u *undo) writeJournal(lines []byte) error {
	rest := append(u.pending, lines...)
	u.pending = rest[:0]
	if len(rest) == 0 {
		return nil
	}
	return u.withRoom(func() error {
		n, err := u.journal.Write(rest)
		rest = rest[n:]
		return err
	})
}

func (u *undo) writeUndoing(paths ...string) error {
	var lines []byte
	for _, path := range paths {
		lines = journalEntry{Kind: kindUndoing, Path: quote.Text(path)}.appendTo(lines)
	}
	return u.writeJournal(lines)
}

func (u *undo) queueUndone(path string, left stamp) {
	u.pending = journalEntry{Kind: kindUndone, Path: quote.Text(path), Stamp: &left}.appendTo(u.pending)
}

// run makes three passes: it sets aside the files that must be renamed, removes what is in the way, and restores the earlier
// files. Then it sets the folders' modes and mtimes.
func (u *undo) run() {
	folders := u.markFolders()
	for _, e := range u.sorted {
		u.attempt(e, u.setAside)
		u.removeStaleLink(e.before)
	}
	for _, e := range slices.Backward(u.sorted) {
		u.attempt(e, u.removeCurrent)
	}
	for _, e := range u.sorted {
		u.attempt(e, u.restore)
	}
	if attr, err := u.tree.Stat(vfs.OwnFolder); err == nil {
		_ = u.remove(vfs.OwnFolder, &attr) // it stays if anything is still set aside in it
	}
	for _, e := range slices.Backward(folders) {
		if err := u.finishFolder(e); err != nil && e.isPlanned {
			u.fail(e, err)
		}
	}
	_ = u.writeJournal(nil) // the next undo finds those paths as they should be
}

// attempt takes one step for a path that is still in the plan.
func (u *undo) attempt(e *pathEntry, step func(*pathEntry) error) {
	if !e.isPlanned {
		return
	}
	if err := step(e); err != nil {
		u.fail(e, err)
	}
	u.progress()
}

// fail takes a path out of the plan. The reason also says if the file was left set aside or incomplete.
func (u *undo) fail(e *pathEntry, err error) {
	why := "it cannot be put back: " + err.Error()
	if at := u.placed[e.before]; hostpath.Within(at, vfs.OwnFolder) {
		why += "; the earlier file waits in " + quote.Single(at) + " for the next undo"
	} else if errors.As(err, new(partialWriteError)) {
		why += "; it is incomplete until the next undo"
	}
	e.isPlanned = false
	e.hasFailed = true
	e.skipReason = why
}

// setAside moves a file that must get an earlier name back into vfs.OwnFolder, where it blocks no other path and no sandbox can
// see it. The temporary name is journaled, so that a second undo can find the file.
func (u *undo) setAside(e *pathEntry) error {
	f := e.currentFile
	if f != nil && f.reusesInode && f.hasBackup() && f.initial.Links == 1 && u.isLowOnSpace(e.current.Size+f.initial.Size) {
		f.reusesInode = false // rewriting it would take a copy of each version, and replacing it takes none
	}
	if f == nil || !f.reusesInode || !f.hasPlannedPath() || u.sourcePath(f) != e || e.before == f {
		return nil
	}
	aside := e.path
	if !hostpath.Within(aside, vfs.OwnFolder) {
		aside = vfs.Join(vfs.OwnFolder, u.id+"."+strconv.Itoa(f.number))
		err := u.moveAside(e.path, aside)
		if err != nil && !f.lacksBackup() {
			f.reusesInode = false // it may be on another filesystem, so recreate it from its backup
			return nil
		}
		if err != nil {
			return err
		}
	}
	u.placed[f] = aside
	e.current = nil
	return nil
}

func (u *undo) moveAside(path, aside string) error {
	if err := u.createNonRegular(vfs.OwnFolder, vfs.CreateSpec{Mode: syscall.S_IFDIR | 0o700}); err != nil && err != syscall.EEXIST {
		return err
	}
	u.pending = journalEntry{Kind: kindPathFound, Path: quote.Text(aside)}.appendTo(u.pending)
	if err := u.writeUndoing(aside, path); err != nil {
		return err
	}
	return u.rename(path, aside)
}

// isLowOnSpace reports whether copying size bytes would take too much of the free space on the store's disk.
func (u *undo) isLowOnSpace(size int64) bool {
	var disk unix.Statfs_t
	if unix.Statfs(string(u.dir), &disk) != nil || disk.Blocks == 0 {
		return false
	}
	free := int64(disk.Bavail) * disk.Bsize
	return free < new(budget).freeSpaceNeeded(spaceRequest{space: size + blockSize}, int64(disk.Blocks)*disk.Bsize)
}

// removeCurrent removes what is at a path now, unless undo repairs that in place.
func (u *undo) removeCurrent(e *pathEntry) error {
	if e.staysInPlace() || e.current == nil {
		return nil
	}
	if f := e.currentFile; f != nil && f.lacksBackup() && f.originalPathInUse() == nil && u.placed[f] == "" {
		return errors.New("it is all that is left of " + quote.Single(f.originalPaths[0].path))
	}
	attr, err := u.tree.Stat(e.path)
	if err != nil {
		return err
	}
	if err := u.checkUnedited(e.current, &attr); err != nil {
		return err
	}
	if err := u.writeUndoing(e.path); err != nil {
		return err
	}
	return u.remove(e.path, &attr)
}

// removeStaleLink removes the hard link that a crash left in the store to a file that is still in the tree.
func (u *undo) removeStaleLink(f *fileRecord) {
	if f != nil && f.staleLinkNumber != 0 && !sessionstore.Running(u.stateDir, u.id) {
		_ = os.Remove(u.dir.backupPath(f.staleLinkNumber)) // if it stays, only the file's link count is wrong
	}
}
