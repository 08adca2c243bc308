package model

import (
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/tests/model/reference"
)

// drawHandle mostly gives one that suits, since the kernel turns the others away.
func (w *world) drawHandle(d dice, suits func(*reference.Handle) bool) *reference.Handle {
	fitting := slices.Clone(w.state.Handles)
	if !d.oneIn(8) {
		fitting = slices.DeleteFunc(fitting, func(h *reference.Handle) bool { return !suits(h) })
	}
	if len(fitting) == 0 {
		return nil
	}
	return pick(d, fitting...)
}

func anyHandle(*reference.Handle) bool { return true }
func reader(h *reference.Handle) bool  { return h.Read }
func writer(h *reference.Handle) bool  { return h.Write }

// onHandle makes an action out of one that needs an open file.
func onHandle(suits func(*reference.Handle) bool, draw func(*world, dice, *reference.Handle) *call) func(*world, dice) step {
	return func(w *world, d dice) step {
		h := w.drawHandle(d, suits)
		if h == nil {
			return nil
		}
		c := draw(w, d, h)
		if c == nil {
			return nil
		}
		c.usesHandle = true
		c.text += fmt.Sprintf(" on %+v", *h)
		return c
	}
}

func (w *world) through(h *reference.Handle, class string, args any, do func(fd int) (string, error)) *call {
	c := newCall(class, func(on side) (string, error) {
		return do(w.files[h][on])
	})
	c.text = fmt.Sprint(args)
	return c
}

func (w *world) size(h *reference.Handle) int64 {
	var st unix.Stat_t
	if err := unix.Fstat(w.files[h][onTwin], &st); err != nil {
		w.t.Fatal(err)
	}
	return st.Size
}

// lookAgain calls fstat on a file that has had two names. The kernel keeps a size
// for each, and copy_file_range and mmap trust theirs without asking the server.
func (w *world) lookAgain(on side, h *reference.Handle) {
	if w.linked[h.Inode] {
		_ = unix.Fstat(w.files[h][on], new(unix.Stat_t))
	}
}

func drawData(d dice) []byte { return fmt.Appendf(nil, "<%d>", d.below(1000)) }

// drawOffset is sometimes in the second page.
func drawOffset(d dice) int64 { return pick[int64](d, 0, 1, 3, 8, 20, 40, 0, 5, 4094) }

func counted(n int, err error) (string, error) { return fmt.Sprint(n), err }

func drawRead(w *world, _ dice, h *reference.Handle) *call {
	c := w.through(h, "read", "", func(fd int) (string, error) {
		buf := make([]byte, 1<<13)
		n, err := unix.Pread(fd, buf, 0)
		return string(buf[:max(n, 0)]), err
	})
	c.looks, c.reveals = true, h.Inode
	return c
}

func drawWrite(w *world, d dice, h *reference.Handle) *call {
	data := drawData(d)
	return w.through(h, "write", string(data), func(fd int) (string, error) { return counted(unix.Write(fd, data)) })
}

// drawOverwrite clears O_APPEND for one pwrite.
func drawOverwrite(w *world, d dice, h *reference.Handle) *call {
	data, offset := drawData(d), drawOffset(d)
	c := w.through(h, "pwrite", offset, func(fd int) (string, error) {
		if h.Append {
			if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETFL, 0); err != nil {
				return "", err
			}
			defer unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_APPEND) //nolint:errcheck // the twin would differ
		}
		return counted(unix.Pwrite(fd, data, offset))
	})
	c.overwrites(w, h, offset < w.size(h))
	return c
}

// overwrites predicts a call that needs the right to edit if it loses some of the file's content.
func (c *call) overwrites(w *world, h *reference.Handle, loses bool) {
	c.want = h.OpenedUnder.Overwrite(h)
	c.wantLogged = w.audit.overwrite(h)
	if !loses {
		doubt := reference.Either("an appending handle loses nothing")
		c.want = c.want.Or(doubt)
		c.wantLogged = c.wantLogged.Or(doubt)
	}
}

func drawFtruncate(w *world, d dice, h *reference.Handle) *call {
	size := drawOffset(d)
	c := w.through(h, "ftruncate", size, func(fd int) (string, error) { return plain(unix.Ftruncate(fd, size)) })
	c.overwrites(w, h, size < w.size(h))
	return c
}

func drawFallocate(w *world, d dice, h *reference.Handle) *call {
	const punch = unix.FALLOC_FL_PUNCH_HOLE | unix.FALLOC_FL_KEEP_SIZE
	mode, offset := pick[uint32](d, 0, unix.FALLOC_FL_KEEP_SIZE, punch, punch), drawOffset(d)
	c := w.through(h, "fallocate", []any{mode, offset}, func(fd int) (string, error) { return plain(unix.Fallocate(fd, mode, offset, 6)) })
	c.overwrites(w, h, mode == punch && offset < w.size(h))
	return c
}

func drawCopy(w *world, d dice, to *reference.Handle) *call {
	from, offset := w.drawHandle(d, reader), drawOffset(d)
	if from == nil {
		return nil
	}
	c := newCall("copy_file_range", func(on side) (string, error) {
		w.lookAgain(on, from)
		start, at := int64(0), offset
		return counted(unix.CopyFileRange(w.files[from][on], &start, w.files[to][on], &at, 7, 0))
	})
	c.text, c.reveals = fmt.Sprintf("%+v to %d", *from, offset), from.Inode
	w.expectHidden(c, from)
	c.predict(w, func(m *reference.Model) reference.Bounds {
		if w.size(from) == 0 {
			return m.CopyFrom(from).Or(reference.Either("the kernel copies nothing by itself"))
		}
		return m.CopyFrom(from)
	})
	return c
}

func drawFstat(w *world, _ dice, h *reference.Handle) *call {
	c := w.through(h, "fstat", "", func(fd int) (string, error) {
		var st unix.Stat_t
		err := unix.Fstat(fd, &st)
		return describe(&st), err
	})
	c.looks = true
	return c
}

func drawFchmod(w *world, d dice, h *reference.Handle) *call {
	mode := drawMode(d)
	c := w.through(h, "fchmod", mode, func(fd int) (string, error) { return plain(unix.Fchmod(fd, mode)) })
	c.predict(w, func(m *reference.Model) reference.Bounds { return m.SetMetadataThrough(w.state, h) })
	if h.Unlinked && len(w.namesOf(h.Inode)) > 0 {
		c.refusals = []error{unix.ENOENT, unix.ESTALE} // the server does not know which name protects it now
	}
	if h.WasHidden {
		c.want = c.want.And(reference.Either("a reload has taken an open file's name from the kernel"))
		c.refusals = []error{unix.ENOENT, unix.ESTALE}
	}
	w.expectHidden(c, h)
	return c
}

// expectHidden is for a call that is judged by a handle's name. If a reload has hidden that name, the refusal is ENOENT.
func (w *world) expectHidden(c *call, h *reference.Handle) {
	if w.model.Hidden(h.Name) {
		c.refusals = append(c.refusals, unix.ENOENT)
	}
}
