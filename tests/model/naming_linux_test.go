package model

import (
	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/tests/model/reference"
)

// crowded is the size of tree at which nothing more is made, to keep snapshots quick.
const crowded = 32

func (w *world) making(d dice, class string, kind reference.Kind, tool string, do func(path string) error) step {
	name := w.drawPlace(d)
	if len(w.paths) > crowded {
		return nil
	}
	c := newCall(class, func(on side) (string, error) { return plain(do(w.path(on, name))) })
	if at, judged := c.at(w, name, false); judged && w.state.Tree[at].Kind == reference.Absent {
		c.expect(w, func(m *reference.Model) reference.Bounds { return m.Make(at, kind) }, name, tool)
		c.excused = kind == reference.FIFO && w.onlySymlinksBarred(at)
	}
	return c.step()
}

// onlySymlinksBarred excuses inspect, whose one answer for all links is that for a symlink.
func (w *world) onlySymlinksBarred(name string) bool {
	return !w.model.SymlinkMayStand(name).MustAllow()
}

func drawMkdir(w *world, d dice) step {
	return w.making(d, "mkdir", reference.Folder, "create_dir", func(path string) error { return unix.Mkdir(path, 0o755) })
}

func drawMkfifo(w *world, d dice) step {
	return w.making(d, "mkfifo", reference.FIFO, "link", func(path string) error { return unix.Mkfifo(path, 0o644) })
}

func drawSymlink(w *world, d dice) step {
	target := drawTarget(d)
	return w.making(d, "symlink", reference.Symlink, "link", func(path string) error { return unix.Symlink(target, path) })
}

func drawUnlink(w *world, d dice) step { return w.removing("unlink", w.drawSource(d), unix.Unlink) }

func drawRmdir(w *world, d dice) step {
	return w.removing("rmdir", w.drawPath(d, reference.Folder), unix.Rmdir)
}

func (w *world) removing(class, name string, do func(path string) error) step {
	c := newCall(class, func(on side) (string, error) { return plain(do(w.path(on, name))) })
	if at, judged := c.existing(w, name, false); judged {
		c.expect(w, func(m *reference.Model) reference.Bounds { return m.Remove(w.state, at) }, name, "delete")
		if c.excused = !c.want.MustRefuse() && w.model.Delete(at).MustRefuse(); c.excused {
			c.class = "unlink scratch"
		}
		c.then = func() { w.unlinked(at) }
	}
	return c.step()
}

func (w *world) unlinked(name string) {
	w.state.DoubtScratch(w.state.Tree[name].Inode, "a scratch file has lost one of its names")
	for _, h := range w.state.Handles {
		h.Unlinked = h.Unlinked || h.Name == name
	}
}

// pair resolves the two paths of a rename or link.
func (c *call) pair(w *world, from, to string) (source, destination string, judged bool) {
	source, found := c.existing(w, from, false)
	destination, placed := c.at(w, to, false)
	if c.hidden != nil {
		// The other path may be at fault first, or the kernel may object to the pair.
		c.hidden = append(c.hidden, unix.ENOTDIR, unix.ELOOP, unix.EINVAL, unix.EPERM)
	}
	return source, destination, found && placed
}

func drawLink(w *world, d dice) step {
	from, to := w.drawPath(d, reference.File, reference.Symlink), w.drawPlace(d)
	if len(w.paths) > crowded {
		return nil
	}
	c := newCall("link", func(on side) (string, error) { return plain(unix.Link(w.path(on, from), w.path(on, to))) })
	if old, name, judged := c.pair(w, from, to); judged && w.state.Tree[name].Kind == reference.Absent {
		c.expect(w, func(m *reference.Model) reference.Bounds { return m.Link(w.state, old, name) }, to, "link")
		c.more, c.excused = true, w.onlySymlinksBarred(name)
	}
	return c.step()
}
