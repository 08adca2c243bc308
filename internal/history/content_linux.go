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

// method is how content may be kept.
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

// keptFile is content in the store.
type backupFile struct {
	number int
	space  int64
}

// keep puts a file's earlier content in the store, unless it is there.
func (c *Change) backUp(path string, ref *fileRef, how backupMethod) {
	r := c.recorder
	r.mu.Lock()
	content := ref.pendingBackup
	r.mu.Unlock()
	if content == nil || c.loss != nil && c.loss.Response == Refuse {
		return
	}
	content.Lock()
	defer content.Unlock()

	r.mu.Lock()
	isKept := ref.pendingBackup == nil // by another writer, meanwhile
	err := r.journalErr
	r.mu.Unlock()
	if isKept {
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
		c.failedBackups = append(c.failedBackups, failedBackup{ref.trackedFile, err.Error()})
		return
	}
	ref.pendingBackup = nil
	if c.priorityOf(ref) == disposable {
		r.disposable = append(r.disposable, backupFile{ref.number, ref.backupSpace})
	} else if ref.interimPath != "" {
		r.replaceInterim(ref.trackedFile)
	}
}

// priorityOf makes no exceptions where history is required.
func (c *Change) priorityOf(ref *fileRef) priority {
	if c.settings.WhenLost == Refuse {
		return essential
	}
	return ref.priority
}

// supersede keeps one interim version for each path. An IDE and an agent that take turns
// at git's index would otherwise fill the store. It needs mu.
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
	// A link is safe only where nobody has a way left to write to the file.
	if how == byLinkOrCopy && attr.Nlink == 1 && !source.OpenForWritingElsewhere() && c.backUpByLink(ref, source, &attr) {
		return nil
	}
	return c.backUpByCopy(ref, file, &attr)
}

func (c *Change) backUpByLink(ref *fileRef, source tree.File, attr *vfs.Attr) bool {
	r := c.recorder
	space := diskUsage(attr.Size, attr.Blocks)
	if r.reserveSpace(spaceRequest{space: space, priority: c.priorityOf(ref)}, c.settings.Limits) != nil {
		return false
	}
	if r.withRoom(func() error { return source.LinkAt(int(r.backupDir.Fd()), strconv.Itoa(ref.number)) }) != nil {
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
	if err := copyToNewFile(r.dir.backupPath(ref.number), source); err != nil {
		r.budget.add(-space)
		return fmt.Errorf("it cannot be copied to history: %w", rootCause(err))
	}
	ref.backupSpace = space
	return nil
}

// claim takes space in the store. For essential content it drops that of generated folders, and under a
// max_size older sessions' histories too. It drops nothing if that would not be enough.
// A full disk removes no history, since the sandbox can fill the disk.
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

// dropDisposable frees up to the given space, and reports whether it has dropped anything. It needs mu.
func (r *Recorder) dropDisposable(space int64) bool {
	var dropped []backupFile
	for space > 0 && len(r.disposable) > 0 {
		f := r.disposable[0]
		r.disposable = r.disposable[1:]
		r.queue(journalEntry{Kind: kindLost, File: f.number, Reason: quote.Text("it lies in a generated folder, and history needed the room")})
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

// unlinkKept takes back the link to a file that has not left the tree after all. It needs mu.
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
