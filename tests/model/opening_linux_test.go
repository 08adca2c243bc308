package model

import (
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/tests/model/reference"
)

const maxHandles = 5

func drawOpen(w *world, d dice) step {
	flags := pick(d, unix.O_RDONLY, unix.O_WRONLY, unix.O_RDWR, unix.O_RDWR) |
		pick(d, 0, 0, unix.O_APPEND, unix.O_APPEND, unix.O_TRUNC, unix.O_APPEND|unix.O_TRUNC) |
		pick(d, 0, 0, 0, unix.O_CREAT, unix.O_NOFOLLOW)
	return w.opening(w.drawPath(d, reference.File, reference.Symlink), flags)
}

// drawLimited opens a file whose handle will have limits, which chance alone seldom does.
func drawLimited(w *world, d dice) step {
	flags, may, mayNot := unix.O_APPEND|pick(d, unix.O_RDWR, unix.O_WRONLY), w.model.Append, w.model.Change
	if d.oneIn(3) {
		flags, may, mayNot = unix.O_RDONLY, w.model.Read, w.model.Copy
	}
	found := slices.DeleteFunc(slices.Clone(w.paths), func(name string) bool {
		return w.state.Tree[name].Kind != reference.File || may(name).MustRefuse() || mayNot(name).MustAllow()
	})
	if len(found) == 0 {
		return nil
	}
	return w.opening(pick(d, found...), flags)
}

func drawCreate(w *world, d dice) step {
	flags := unix.O_CREAT | pick(d, unix.O_WRONLY, unix.O_RDWR, unix.O_RDWR, unix.O_RDONLY) |
		pick(d, 0, unix.O_EXCL) | pick(d, 0, 0, unix.O_APPEND, unix.O_TRUNC)
	if len(w.paths) > crowded {
		return nil
	}
	return w.opening(w.drawPlace(d), flags)
}

func (w *world) opening(name string, flags int) step {
	if len(w.state.Handles) == maxHandles {
		return closing{w.state.Handles[0]}
	}
	a := reference.Access{
		Read: flags&unix.O_ACCMODE != unix.O_WRONLY, Write: flags&unix.O_ACCMODE != unix.O_RDONLY,
		Append: flags&unix.O_APPEND != 0 && flags&unix.O_ACCMODE != unix.O_RDONLY, Truncate: flags&unix.O_TRUNC != 0,
		Create: flags&unix.O_CREAT != 0, Exclusive: flags&unix.O_EXCL != 0,
	}
	h := &reference.Handle{Access: a, OpenedUnder: w.model}
	c := newCall("open", func(on side) (string, error) {
		fd, err := unix.Open(w.path(on, name), flags|unix.O_CLOEXEC, 0o644)
		if err == nil {
			w.hold(h, on, fd)
		}
		return "", err
	})
	at, judged := c.at(w, name, flags&(unix.O_NOFOLLOW|unix.O_EXCL) == 0)
	c.text += fmt.Sprintf("%+v", a)
	kind := w.state.Tree[at].Kind
	if kind == reference.FIFO || kind == reference.Folder && !a.Write {
		return nil // neither is judged, and a FIFO would block
	}
	if a.Read && a.Append && w.wasOpenedUnderOtherRights(w.state.Tree[at].Inode) && !w.model.Change(at).MustAllow() {
		return nil // an append-only open gives ETXTBSY if the earlier handle is passed through, which depends on the kernel
	}
	if judged && (kind == reference.File && !a.Exclusive || kind == reference.Absent && a.Create) {
		h.Name, h.Opened, h.Created = at, at, kind == reference.Absent
		class, tools := describeOpen(h)
		c.class, c.looks = class, class == "open to read"
		c.expect(w, func(m *reference.Model) reference.Bounds { return m.Open(at, !h.Created, a) }, name, tools...)
		c.then = func() { w.opened(h) }
	}
	return c.step()
}

// wasOpenedUnderOtherRights reports whether a file is open, and a reload, an approval or a rename may have changed its rights since.
func (w *world) wasOpenedUnderOtherRights(inode uint64) bool {
	wasMoved := func(h *reference.Handle) bool { return h.Inode == inode && h.Name != h.Opened }
	return w.rightsChange && w.isOpen(inode) || slices.ContainsFunc(w.state.Handles, wasMoved)
}

func describeOpen(h *reference.Handle) (class string, tools []string) {
	switch {
	case h.Created && h.Append:
		class, tools = "create", []string{"append"}
	case h.Created:
		class, tools = "create", []string{"write"}
	case h.Truncate || h.Write && !h.Append:
		class, tools = "open to write", []string{"write", "edit"}
	case h.Write:
		class, tools = "open to append", []string{"append"}
	default:
		class = "open to read"
	}
	if h.Read {
		tools = append(tools, "read")
	}
	return class, tools
}

// hold keeps a descriptor at once, so that even a failed case can unmount.
func (w *world) hold(h *reference.Handle, on side, fd int) {
	fds, held := w.files[h]
	if !held {
		fds = [2]int{-1, -1}
	}
	fds[on] = fd
	w.files[h] = fds
}

func (w *world) opened(h *reference.Handle) {
	var st unix.Stat_t
	if err := unix.Fstat(w.files[h][onTwin], &st); err != nil {
		w.t.Fatal(err)
	}
	h.Inode = st.Ino
	w.state.Handles = append(w.state.Handles, h)
	if h.Created {
		w.state.Scratch[h.Inode] = reference.Scratch{Name: h.Name, Exclusive: h.Exclusive, Still: w.model.BecomesScratch(h.Name)}
		if w.audit != nil && !w.audit.model.BecomesScratch(h.Name).MustAllow() {
			w.state.DoubtScratch(h.Inode, "only --audit-only let a scratch file be made")
		}
	}
}

type closing struct{ *reference.Handle }

func drawClose(w *world, d dice) step {
	if h := w.drawHandle(d, anyHandle); h != nil {
		return closing{h}
	}
	return nil
}

func (c closing) GoString() string { return fmt.Sprintf("close %+v", *c.Handle) }

func (c closing) take(w *world) {
	w.release(c.Handle)
	w.ledger.enter(w)
}
