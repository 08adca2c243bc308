package history

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/quote"
	"github.com/sandboxfs/sandboxfs/internal/setting"
	"github.com/sandboxfs/sandboxfs/internal/tree"
)

// keep puts a file's earlier content in the store, unless it is there. leaving says
// that the file is about to lose a name, and that nothing in the sandbox has it open.
func (c *Change) keep(path string, h *hold, leaving bool) {
	k := c.keeper
	k.mu.Lock()
	content := h.original
	k.mu.Unlock()
	if content == nil || c.loss != nil && c.loss.Forbids {
		return
	}
	content.Lock()
	defer content.Unlock()
	err := c.store(h, leaving)
	k.mu.Lock()
	defer k.mu.Unlock()
	if err != nil {
		if c.lose(path, err); c.settings.Required {
			return
		}
		k.note(fact{Fact: factLost, File: h.number, Reason: quote.Text(err.Error())})
		_ = k.flush() // the loss is being reported
	} else if h.interim {
		k.supersede(h.tracked)
	}
	h.original = nil
}

// supersede keeps one interim version for each path. An IDE and an agent that take turns
// at git's index would otherwise fill the store. It needs mu.
func (k *Keeper) supersede(f *tracked) {
	if old := k.interim[f.from]; old != nil && old != f && old.interim && os.Remove(k.shelf.kept(old.number)) == nil {
		k.space.own -= inBlocks(old.was.Size)
		k.forget(old)
	}
	k.interim[f.from] = f
}

func (c *Change) store(h *hold, leaving bool) error {
	k := c.keeper
	attr, err := h.ref.Stat()
	if err != nil {
		return err
	}
	if needed, err := c.reserve(h, attr.Size); !needed {
		return err
	}
	source, err := reopen(h.ref, syscall.O_RDONLY, syscall.S_IRUSR)
	if err == nil {
		// A link is safe only where nobody has a way left to write to the file.
		if leaving && attr.Nlink == 1 && !source.OpenForWritingElsewhere() {
			h.linked = source.LinkAt(int(k.kept.Fd()), strconv.Itoa(h.number)) == nil
		}
		if h.linked {
			source.Close()
			return nil
		}
		err = copyFile(k.shelf.kept(h.number), source)
	}
	if err != nil {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.space.own -= inBlocks(attr.Size)
		return fmt.Errorf("it cannot be copied to history: %w", cause(err))
	}
	return nil
}

// reserve makes room for a file, unless another writer has kept it meanwhile.
func (c *Change) reserve(h *hold, size int64) (needed bool, err error) {
	k := c.keeper
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case h.original == nil:
		return false, nil
	case size > c.settings.MaxFileSize:
		return false, tooLarge(size, c.settings.Limits)
	case !k.space.take(inBlocks(size), c.settings.MaxSize):
		return false, fmt.Errorf("history is full, at its max_size of %s", setting.SizeText(c.settings.MaxSize))
	}
	return true, nil
}

func tooLarge(size int64, limits Limits) error {
	return fmt.Errorf("at %s it is over history's max_file_size of %s", setting.SizeText(size), setting.SizeText(limits.MaxFileSize))
}

// copyFile closes source. The copy gets its name only when it is whole. It shares
// its blocks where the filesystem can, as copy_file_range does the work.
func copyFile(path string, source tree.File) error {
	from := source.OS()
	defer from.Close() //nolint:errcheck // only read
	draft := path + ".part"
	to, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	if closeErr := to.Close(); err == nil {
		err = closeErr
	}
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
	}
	return err
}

// unlink takes back the link to a file that has not left the tree after all. It needs mu.
func (k *Keeper) unlink(h *hold) {
	if err := os.Remove(k.shelf.kept(h.number)); err != nil && !errors.Is(err, os.ErrNotExist) {
		k.giveUp(err)
	}
	h.linked, h.original = false, &original{}
	k.space.own -= inBlocks(h.left.Size)
}
