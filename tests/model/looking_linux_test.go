package model

import (
	"fmt"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/tests/model/reference"
)

func describe(st *unix.Stat_t) string {
	text := fmt.Sprintf("mode %o, %d links", st.Mode, st.Nlink)
	if st.Mode&unix.S_IFMT != unix.S_IFDIR {
		text += fmt.Sprintf(", %d bytes", st.Size)
	}
	if st.Mtim.Sec < setTimes {
		text += fmt.Sprint(", modified at ", st.Mtim.Sec)
	}
	return text
}

func (w *world) looking(class, name string, do func(path string, buf []byte) (int, error)) *call {
	c := newCall(class, func(on side) (string, error) {
		buf := make([]byte, 1<<13)
		n, err := do(w.path(on, name), buf)
		return string(buf[:max(n, 0)]), err
	})
	c.looks = true
	return c
}

func drawStat(w *world, d dice) step {
	name, flags := w.drawPath(d), pick(d, 0, unix.AT_SYMLINK_NOFOLLOW)
	c := w.looking("stat", name, func(path string, buf []byte) (int, error) {
		var st unix.Stat_t
		err := unix.Fstatat(unix.AT_FDCWD, path, &st, flags)
		return copy(buf, describe(&st)), err
	})
	c.at(w, name, flags == 0)
	return c.step()
}

func drawReadlink(w *world, d dice) step {
	name := w.drawPath(d, reference.Symlink)
	c := w.looking("readlink", name, unix.Readlink)
	c.at(w, name, false)
	return c.step()
}

func drawGetxattr(w *world, d dice) step {
	name := w.drawPath(d)
	c := w.looking("getxattr", name, func(path string, buf []byte) (int, error) { return unix.Getxattr(path, attribute, buf) })
	if at, judged := c.existing(w, name, true); judged {
		c.expect(w, func(m *reference.Model) reference.Bounds { return m.Read(at) }, name, "read")
		c.reveals = w.state.Tree[at].Inode
	}
	return c.step()
}

func drawCat(w *world, d dice) step {
	name := w.drawPath(d, reference.File, reference.Symlink)
	c := w.looking("cat", name, func(path string, buf []byte) (int, error) {
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			return 0, err
		}
		defer unix.Close(fd)
		return unix.Read(fd, buf)
	})
	if at, judged := c.existing(w, name, true); judged && w.state.Tree[at].Kind == reference.File {
		c.expect(w, func(m *reference.Model) reference.Bounds { return m.Read(at) }, name, "read")
		c.reveals = w.state.Tree[at].Inode
	}
	return c.step()
}

func drawList(w *world, d dice) step {
	name := pick(d, w.drawPath(d, reference.Folder), w.drawPath(d, reference.Folder, reference.Symlink), ".")
	var dir string
	c := newCall("list", func(on side) (string, error) {
		fd, err := unix.Open(w.path(on, name), unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return "", err
		}
		defer unix.Close(fd)
		listed, err := entries(fd, make([]byte, 1<<13))
		if on == onTwin {
			listed = slices.DeleteFunc(listed, func(entry string) bool { return !w.shows(path.Join(dir, entry)) })
		}
		return fmt.Sprint(listed), err
	})
	dir, judged := c.existing(w, name, true)
	if c.looks = true; judged && w.state.Tree[dir].Kind == reference.Folder {
		c.expect(w, func(m *reference.Model) reference.Bounds { return m.List(dir, reference.Folder) }, dir, "list_dir")
		c.wantLogged = w.audit.list(dir, c.wantLogged)
	}
	return c.step()
}

// shows reports whether an entry belongs in a listing. Where the model cannot say, inspect does.
func (w *world) shows(name string) bool {
	kind := w.state.Tree[name].Kind
	want := w.model.List(name, kind)
	shown := want.MustAllow()
	if kind != reference.Symlink { // inspect speaks of where that leads
		shown = w.inspect(name, "list_dir")
	}
	if shown && want.MustRefuse() || !shown && want.MustAllow() {
		w.t.Fatalf("inspect and the model (%v) differ on listing %s", want, name)
	}
	outcome := refused
	if shown {
		outcome = allowed
	}
	w.tally.count(&call{class: "entry of a listing", want: want}, outcome)
	return shown
}
