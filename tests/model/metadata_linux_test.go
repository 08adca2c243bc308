package model

import (
	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/tests/model/reference"
)

// drawMode leaves the owner every right, so that EACCES can only be the policy's.
func drawMode(d dice) uint32 { return pick[uint32](d, 0o700, 0o755, 0o750, 0o777) }

func (w *world) setting(d dice, class string, do func(path string) error) step {
	name := w.drawSource(d)
	c := newCall(class, func(on side) (string, error) { return plain(do(w.path(on, name))) })
	if at, judged := c.existing(w, name, true); judged {
		c.expect(w, func(m *reference.Model) reference.Bounds { return m.SetMetadata(w.state, at) }, name, "edit")
		c.excused = !c.want.MustRefuse() && w.model.Change(at).MustRefuse()
	}
	return c.step()
}

func drawChmod(w *world, d dice) step {
	mode := drawMode(d)
	return w.setting(d, "chmod", func(path string) error { return unix.Chmod(path, mode) })
}

func drawTimes(w *world, d dice) step {
	when := unix.Timespec{Sec: int64(1 + d.below(setTimes-1))}
	return w.setting(d, "utimes", func(path string) error { return unix.UtimesNano(path, []unix.Timespec{when, when}) })
}

func drawSetxattr(w *world, d dice) step {
	value, flags := drawData(d), pick(d, 0, 0, unix.XATTR_CREATE, unix.XATTR_REPLACE)
	return w.setting(d, "setxattr", func(path string) error { return unix.Setxattr(path, attribute, value, flags) })
}

func drawRemovexattr(w *world, d dice) step {
	return w.setting(d, "removexattr", func(path string) error { return unix.Removexattr(path, attribute) })
}

func drawTruncate(w *world, d dice) step {
	name, size := w.drawPath(d, reference.File, reference.Symlink), drawOffset(d)
	c := newCall("truncate", func(on side) (string, error) { return plain(unix.Truncate(w.path(on, name), size)) })
	if at, judged := c.existing(w, name, true); judged {
		c.expect(w, func(m *reference.Model) reference.Bounds { return m.Change(at) }, name, "edit")
	}
	return c.step()
}
