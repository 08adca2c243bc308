package history

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// backupMethod says how a file's content may be backed up.
type backupMethod uint8

const (
	byCopy backupMethod = iota
	// byLinkOrCopy is for a file that is about to lose a name, and that nothing in the sandbox has open.
	byLinkOrCopy
)

func backupMethodFor(inUse bool) backupMethod {
	if inUse {
		return byCopy
	}
	return byLinkOrCopy
}

// backupFile is one backup in the store.
type backupFile struct {
	number int
	space  int64
}

// backUp saves a file's earlier content in the store, unless it is there already. If that fails, it records a loss. The caller
// must not hold the Recorder's mu.
func (c *Change) backUp(path string, ref *fileRef, how backupMethod) {
	r := c.recorder
	r.mu.Lock()
	lock := ref.pendingBackup
	r.mu.Unlock()
	if lock == nil || c.loss != nil && c.loss.Response == Refuse {
		return
	}
	lock.Lock()
	defer lock.Unlock()

	r.mu.Lock()
	isBackedUp := ref.pendingBackup == nil // another writer may have done it while this one waited
	err := r.journalErr
	r.mu.Unlock()
	if isBackedUp {
		return
	}
	if err == nil {
		err = c.writeBackup(ref, how)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		response := c.settings.WhenLost
		if c.priorityOf(ref) != essential {
			response = Allow
		}
		c.recordLoss(path, err, response)
		c.failedBackups = append(c.failedBackups, failedBackup{trackedFile: ref.trackedFile, reason: err.Error()})
		return
	}
	ref.pendingBackup = nil
	if c.priorityOf(ref) == disposable {
		r.disposable = append(r.disposable, backupFile{number: ref.number, space: ref.backupSpace})
	} else if ref.interimPath != "" {
		r.replaceInterim(ref.trackedFile)
	}
}

// priorityOf returns the file's priority. Where the policy requires history, all content is essential.
func (c *Change) priorityOf(ref *fileRef) priority {
	if c.settings.WhenLost == Refuse {
		return essential
	}
	return ref.priority
}

// replaceInterim makes f the one interim version that is kept for its path, and deletes the previous one's backup. An IDE and an
// agent that take turns to write git's index would otherwise fill the store. The caller holds mu.
func (r *Recorder) replaceInterim(f *trackedFile) {
	old := r.interim[f.interimPath]
	if old != nil && old != f && old.interimPath != "" && os.Remove(r.dir.backupPath(old.number)) == nil {
		r.budget.add(-old.backupSpace)
		r.forget(old)
	}
	r.interim[f.interimPath] = f
}

func (c *Change) writeBackup(ref *fileRef, how backupMethod) error {
	attr, err := ref.fd.Stat()
	if err != nil {
		return err
	}
	if err := c.settings.checkFileSize(attr.Size); err != nil {
		return err
	}
	file, err := ref.fd.OpenAsOwner()
	if err != nil {
		return fmt.Errorf("it cannot be copied to history: %w", err)
	}
	source := tree.Borrow(file)
	defer file.Close() //nolint:errcheck // only read
	// A hard link is a safe backup only if nobody can write to the inode afterwards.
	canLink := how == byLinkOrCopy && attr.Nlink == 1 && !source.OpenForWritingElsewhere()
	if canLink && c.backUpByLink(ref, source, &attr) {
		return nil
	}
	return c.backUpByCopy(ref, file, &attr)
}

// backUpByLink gives the file a hard link in the store, and reports whether that worked.
func (c *Change) backUpByLink(ref *fileRef, source tree.File, attr *vfs.Attr) bool {
	r := c.recorder
	space := diskUsage(attr.Size, attr.Blocks)
	if r.reserveSpace(spaceRequest{space: space, priority: c.priorityOf(ref)}, c.settings.Limits) != nil {
		return false
	}
	link := func() error { return source.LinkAt(int(r.backupDir.Fd()), strconv.Itoa(ref.number)) }
	if err := r.withRoom(link); err != nil {
		r.budget.add(-space)
		return false
	}
	ref.isLinked = true
	ref.backupSpace = space
	return true
}

func (c *Change) backUpByCopy(ref *fileRef, source *os.File, attr *vfs.Attr) error {
	r := c.recorder
	space := diskUsage(attr.Size, attr.Blocks)
	if err := r.reserveSpace(spaceRequest{space: space, priority: c.priorityOf(ref), isCopy: true}, c.settings.Limits); err != nil {
		return err
	}
	if err := copyToNewFile(r.backupDir, strconv.Itoa(ref.number), source); err != nil {
		r.budget.add(-space)
		return fmt.Errorf("it cannot be copied to history: %w", rootCause(err))
	}
	ref.backupSpace = space
	return nil
}

// reserveSpace reserves space in the store. To make room for essential content it drops the backups of generated folders, and, if
// max_size is the obstacle, older sessions' histories. It drops nothing if that would not be enough. A full disk never removes a
// history, because the sandbox can fill the disk.
func (r *Recorder) reserveSpace(wanted spaceRequest, limits Limits) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	shortfall, err := r.budget.reserve(wanted, limits, r.backupDir)
	if err == nil || wanted.priority != essential {
		return err
	}
	var freeable int64
	if errors.Is(err, errOverMaxSize) {
		freeable = r.budget.reclaimable()
	}
	for _, f := range r.disposable {
		freeable += f.space
	}
	for shortfall <= freeable && err != nil {
		hasFreed := r.dropDisposable(shortfall) || errors.Is(err, errOverMaxSize) && r.budget.removeOldest()
		if !hasFreed {
			break
		}
		shortfall, err = r.budget.reserve(wanted, limits, r.backupDir)
	}
	return err
}

// dropDisposable deletes disposable backups, oldest first, until the given space is free. It reports whether it dropped any. The
// caller holds mu.
func (r *Recorder) dropDisposable(space int64) bool {
	var dropped []backupFile
	for space > 0 && len(r.disposable) > 0 {
		f := r.disposable[0]
		r.disposable = r.disposable[1:]
		r.queue(journalEntry{Kind: kindBackupLost, File: f.number, Reason: quote.Text("it lies in a generated folder, and history needed the room")})
		dropped = append(dropped, f)
		space -= f.space
	}
	if r.flush() != nil {
		return false
	}
	for _, f := range dropped {
		if os.Remove(r.dir.backupPath(f.number)) == nil {
			r.budget.add(-f.space)
		}
	}
	return len(dropped) > 0
}

// removeBackupLink removes the store's hard link to a file whose removal failed, and which can therefore still be written. The
// caller holds mu.
func (r *Recorder) removeBackupLink(ref *fileRef) {
	if err := os.Remove(r.dir.backupPath(ref.number)); err != nil && !errors.Is(err, os.ErrNotExist) {
		r.abandonJournal(err)
	}
	ref.isLinked = false
	ref.pendingBackup = &backupLock{}
	r.budget.add(-ref.backupSpace)
	if last := len(r.disposable) - 1; last >= 0 && r.disposable[last].number == ref.number {
		r.disposable = r.disposable[:last]
	}
}
