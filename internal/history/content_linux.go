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
type method uint8

const (
	byCopy method = iota
	// byLinkOrCopy is for a file that is about to lose a name, and that nothing in the sandbox has open.
	byLinkOrCopy
)

func methodFor(inUse bool) method {
	if inUse {
		return byCopy
	}
	return byLinkOrCopy
}

// keptFile is content in the store.
type keptFile struct {
	number int
	space  int64
}

// keep puts a file's earlier content in the store, unless it is there.
func (c *Change) keep(path string, h *hold, how method) {
	r := c.recorder
	r.mu.Lock()
	content := h.original
	r.mu.Unlock()
	if content == nil || c.loss != nil && c.loss.Response == Refuse {
		return
	}
	content.Lock()
	defer content.Unlock()

	r.mu.Lock()
	isKept := h.original == nil // by another writer, meanwhile
	err := r.broken
	r.mu.Unlock()
	if isKept {
		return
	}
	if err == nil {
		err = c.store(h, how)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		response := c.settings.WhenLost
		if c.priorityOf(h) != essential {
			response = Allow
		}
		c.lose(path, err, response)
		c.unkept = append(c.unkept, unkeptFile{h.tracked, err.Error()})
		return
	}
	h.original = nil
	if c.priorityOf(h) == disposable {
		r.disposable = append(r.disposable, keptFile{h.number, h.keptSpace})
	} else if h.interimAt != "" {
		r.supersede(h.tracked)
	}
}

// priorityOf makes no exceptions where history is required.
func (c *Change) priorityOf(h *hold) priority {
	if c.settings.WhenLost == Refuse {
		return essential
	}
	return h.priority
}

// supersede keeps one interim version for each path. An IDE and an agent that take turns
// at git's index would otherwise fill the store. It needs mu.
func (r *Recorder) supersede(f *tracked) {
	old := r.interim[f.interimAt]
	if old != nil && old != f && old.interimAt != "" && os.Remove(r.store.kept(old.number)) == nil {
		r.budget.add(-old.keptSpace)
		r.forget(old)
	}
	r.interim[f.interimAt] = f
}

func (c *Change) store(h *hold, how method) error {
	attr, err := h.ref.Stat()
	if err != nil {
		return err
	}
	if err := c.settings.checkFileSize(attr.Size); err != nil {
		return err
	}
	file, err := h.ref.OpenAsOwner()
	if err != nil {
		return fmt.Errorf("it cannot be copied to history: %w", err)
	}
	source := tree.Borrow(file)
	defer file.Close() //nolint:errcheck // only read
	// A link is safe only where nobody has a way left to write to the file.
	if how == byLinkOrCopy && attr.Nlink == 1 && !source.OpenForWritingElsewhere() && c.link(h, source, &attr) {
		return nil
	}
	return c.copy(h, file, &attr)
}

func (c *Change) link(h *hold, source tree.File, attr *vfs.Attr) bool {
	r := c.recorder
	space := spaceOf(attr.Size, attr.Blocks)
	if r.claim(claim{space: space, priority: c.priorityOf(h)}, c.settings.Limits) != nil {
		return false
	}
	if r.withRoom(func() error { return source.LinkAt(int(r.kept.Fd()), strconv.Itoa(h.number)) }) != nil {
		r.budget.add(-space)
		return false
	}
	h.isLinked = true
	h.keptSpace = space
	return true
}

func (c *Change) copy(h *hold, source *os.File, attr *vfs.Attr) error {
	r := c.recorder
	space := spaceOf(attr.Size, attr.Blocks)
	if err := r.claim(claim{space: space, priority: c.priorityOf(h), isCopy: true}, c.settings.Limits); err != nil {
		return err
	}
	if err := copyToNewFile(r.store.kept(h.number), source); err != nil {
		r.budget.add(-space)
		return fmt.Errorf("it cannot be copied to history: %w", cause(err))
	}
	h.keptSpace = space
	return nil
}

// claim takes space in the store. For essential content it drops that of generated folders, and under a
// max_size older sessions' histories too. It drops nothing if that would not be enough.
// A full disk removes no history, since the sandbox can fill the disk.
func (r *Recorder) claim(wanted claim, limits Limits) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	shortfall, err := r.budget.take(wanted, limits, r.kept)
	if err == nil || wanted.priority != essential {
		return err
	}
	var freeable int64
	if errors.Is(err, errOverMaxSize) {
		freeable = r.budget.freeable()
	}
	for _, f := range r.disposable {
		freeable += f.space
	}
	for shortfall <= freeable && err != nil {
		hasFreed := r.dropDisposable(shortfall) || errors.Is(err, errOverMaxSize) && r.budget.removeOldest()
		if !hasFreed {
			break
		}
		shortfall, err = r.budget.take(wanted, limits, r.kept)
	}
	return err
}

// dropDisposable frees up to the given space, and reports whether it has dropped anything. It needs mu.
func (r *Recorder) dropDisposable(space int64) bool {
	var dropped []keptFile
	for space > 0 && len(r.disposable) > 0 {
		f := r.disposable[0]
		r.disposable = r.disposable[1:]
		r.note(fact{Fact: factLost, File: f.number, Reason: quote.Text("it lies in a generated folder, and history needed the room")})
		dropped = append(dropped, f)
		space -= f.space
	}
	if r.flush() != nil {
		return false
	}
	for _, f := range dropped {
		if os.Remove(r.store.kept(f.number)) == nil {
			r.budget.add(-f.space)
		}
	}
	return len(dropped) > 0
}

// unlinkKept takes back the link to a file that has not left the tree after all. It needs mu.
func (r *Recorder) unlinkKept(h *hold) {
	if err := os.Remove(r.store.kept(h.number)); err != nil && !errors.Is(err, os.ErrNotExist) {
		r.giveUp(err)
	}
	h.isLinked = false
	h.original = &original{}
	r.budget.add(-h.keptSpace)
	if last := len(r.disposable) - 1; last >= 0 && r.disposable[last].number == h.number {
		r.disposable = r.disposable[:last]
	}
}
