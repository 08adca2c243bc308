package model

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/tests/model/reference"
)

func drawRename(w *world, d dice) step {
	from, to := w.drawSource(d), w.drawPlace(d)
	flags := pick[uint](d, 0, 0, 0, 0, unix.RENAME_NOREPLACE, unix.RENAME_EXCHANGE)
	switch {
	case flags == unix.RENAME_EXCHANGE || d.oneIn(6):
		to = w.drawPath(d)
	case d.oneIn(4):
		to = path.Join(path.Dir(from), pick(d, names...))
	}
	return w.renaming(from, to, flags)
}

// drawSave renames or removes a scratch file that could not otherwise be moved, which chance alone seldom does.
func drawSave(w *world, d dice) step {
	found := slices.DeleteFunc(slices.Clone(w.paths), func(name string) bool {
		_, scratch := w.state.Scratch[w.state.Tree[name].Inode]
		return !scratch || w.model.Move(name).MustAllow()
	})
	if len(found) == 0 {
		return nil
	}
	from := pick(d, found...)
	if d.oneIn(3) {
		return w.removing("unlink", from, unix.Unlink)
	}
	return w.renaming(from, path.Join(path.Dir(from), pick(d, names...)), 0)
}

func (w *world) renaming(from, to string, flags uint) step {
	c := newCall("rename", func(on side) (string, error) {
		return plain(unix.Renameat2(unix.AT_FDCWD, w.path(on, from), unix.AT_FDCWD, w.path(on, to), flags))
	})
	old, name, judged := c.pair(w, from, to)
	c.text += map[uint]string{unix.RENAME_NOREPLACE: "noreplace", unix.RENAME_EXCHANGE: "exchange"}[flags]
	if !judged {
		if c.hidden != nil && old != "" && w.model.Move(old).MustRefuse() {
			c.hidden = append(c.hidden, unix.EACCES) // as for any absent destination
		}
		return c.step()
	}
	source, replaced := w.state.Tree[old], w.state.Tree[name]
	c.expect(w, func(m *reference.Model) reference.Bounds { return m.Rename(w.state, old, name) }, from, "move")
	c.more, c.excused = true, !c.want.MustRefuse() && w.model.Move(old).MustRefuse()
	switch {
	case old == name:
		c.excused = true // the kernel answers by itself
		return c
	case source.Inode == replaced.Inode:
	case flags == unix.RENAME_EXCHANGE:
		c.class = "exchange"
		c.excused = false
		c.predict(w, func(m *reference.Model) reference.Bounds { return m.Exchange(w.state, old, name) })
	case c.excused:
		c.class = "rename scratch"
	case source.Kind == reference.Folder:
		c.class = "rename folder"
	case replaced.Kind != reference.Absent:
		c.class = "rename over"
	case source.Links > 1 || w.isOpen(source.Inode):
		c.class = "rename aliased"
	}
	// inspect knows no destination, so it takes a folder's entries to change their patterns.
	c.excused = c.excused || slices.ContainsFunc(w.paths, func(inside string) bool {
		held := w.model.Move(inside).And(w.model.Change(inside)).And(w.model.Append(inside)).MustRefuse()
		return held && strings.HasPrefix(inside, old+"/") && w.model.Move(old).MustAllow()
	})
	c.then = func() { w.renamed(old, name, flags == unix.RENAME_EXCHANGE) }
	return c
}

func (w *world) renamed(from, to string, exchanged bool) {
	delete(w.state.Scratch, w.state.Tree[from].Inode)
	if exchanged {
		delete(w.state.Scratch, w.state.Tree[to].Inode)
	} else {
		w.unlinked(to)
	}
	for _, h := range w.state.Handles {
		if h.Unlinked {
			continue
		}
		if strings.HasPrefix(h.Name+"/", from+"/") {
			h.Name = to + h.Name[len(from):]
		} else if strings.HasPrefix(h.Name+"/", to+"/") {
			h.Name = from + h.Name[len(to):]
		}
	}
}
