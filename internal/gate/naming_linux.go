package gate

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Make creates a folder, a symlink to target, or what mknod does, as mode's type says.
func (g *Gate) Make(c vfs.Caller, path string, mode uint32, target string) (vfs.Attr, error) {
	kind, op := mode&syscall.S_IFMT, "mknod"
	switch kind {
	case syscall.S_IFREG:
		file, attr, err := g.Create(c, path, syscall.O_WRONLY|syscall.O_EXCL, mode)
		if err == nil {
			file.Close()
		}
		return attr, err
	case syscall.S_IFDIR:
		op = "mkdir"
	case syscall.S_IFLNK:
		op = "symlink"
	}
	if err := g.admit(request{caller: c, op: op}, func(j *Judge) ruling { return j.make(path, kind) }); err != nil {
		return vfs.Attr{}, err
	}
	return g.tree.Make(path, mode, target, g.ownerFor(c))
}

// Link gives a file a further name.
func (g *Gate) Link(c vfs.Caller, o vfs.Object, to string) (vfs.Attr, error) {
	if o.Gone {
		return vfs.Attr{}, syscall.ENOENT
	}
	if attr, err := g.tree.Stat(o.Path); err != nil || !o.Is(&attr) {
		return vfs.Attr{}, syscall.ESTALE
	}
	err := g.admit(request{caller: c, op: "link", from: o.Path, to: to}, func(j *Judge) ruling { return j.hardLink(o.Path, to, o.Kind) })
	if err == nil {
		err = g.tree.Link(o.Path, to)
	}
	if err != nil {
		return vfs.Attr{}, err
	}
	return g.tree.Stat(to)
}

// Remove is rmdir if isDir, and unlink if not. It describes what it removed.
func (g *Gate) Remove(c vfs.Caller, path string, isDir bool) (vfs.Attr, error) {
	attr, err := g.tree.Stat(path)
	if err != nil {
		return attr, err
	}
	req := request{caller: c, op: "unlink"}
	if isDir {
		req.op = "rmdir"
	}
	err = g.admit(req, func(j *Judge) ruling {
		r := j.check(path, groups.Delete, isDir)
		if !r.Allowed() {
			if f := g.scratchOf(c, attr.FileID, path); f != nil && f.exclusive {
				return allowed().as(path, groups.Delete)
			}
		}
		return r
	})
	if err != nil {
		return attr, err
	}
	switch err = g.tree.Remove(path, isDir); err {
	case nil:
		g.scratch.drop(attr.FileID)
	case syscall.ENOTEMPTY:
		if r, found := g.enforced.unlistedIn(path); found {
			return attr, g.refuse(req, r)
		}
	}
	return attr, err
}

// The kernel tells of a close after the program has moved on, so a rename that
// only an open handle stands in the way of waits this long for that news.
const (
	closeWait  = 250 * time.Millisecond
	firstPause = 100 * time.Microsecond
)

// Rename is renameat2.
func (g *Gate) Rename(c vfs.Caller, from, to string, flags uint32) (vfs.Renamed, error) {
	moves, err := g.movesOf(c, from, to, flags)
	if err != nil {
		return vfs.Renamed{}, err
	}
	rule := func(j *Judge) ruling {
		judge := renaming{Judge: j, opened: g.handles.accessTo}
		r := judge.judge(moves[0])
		if len(moves) > 1 {
			r = r.and(judge.judge(moves[1]))
		}
		if r.Allowed() {
			r = r.as(from, groups.Move)
		}
		return r
	}
	r := rule(g.judge)
	for pause := firstPause; r.busy && pause < closeWait/2; pause *= 2 {
		time.Sleep(pause)
		r = rule(g.judge)
	}
	if err := g.settle(request{caller: c, op: "rename", from: from, to: to}, r, rule); err != nil {
		return vfs.Renamed{}, err
	}
	if err := g.tree.Rename(from, to, flags); err != nil {
		return vfs.Renamed{}, err
	}
	return g.afterRename(moves), nil
}

// movesOf looks at both names. An exchange is two moves.
func (g *Gate) movesOf(c vfs.Caller, from, to string, flags uint32) ([]move, error) {
	if flags&^(unix.RENAME_NOREPLACE|unix.RENAME_EXCHANGE) != 0 {
		return nil, syscall.EINVAL // a whiteout is a device node
	}
	file, err := g.tree.Stat(from)
	if err != nil {
		return nil, err
	}
	m := move{from: from, to: to, file: file}
	switch there, err := g.tree.Stat(to); {
	case err == nil && flags&unix.RENAME_EXCHANGE != 0:
		m.replaces = &there
		return []move{m, {from: to, to: from, file: there, replaces: &file}}, nil
	case err == nil:
		m.replaces = &there
	case err != syscall.ENOENT:
		return nil, err
	}
	m.scratch = g.scratchOf(c, file.FileID, from) != nil
	return []move{m}, nil
}

func (g *Gate) afterRename(moves []move) (done vfs.Renamed) {
	g.handles.follow(moves)
	for _, m := range moves {
		g.scratch.drop(m.file.FileID)
		if m.file.IsDir() && (!g.enforced.pipeline.SameBeneath(m.from, m.to) || !g.enforced.listed(m.to, true)) {
			done.Retreated = true
		}
	}
	if len(moves) == 1 && moves[0].replaces != nil {
		done.Replaced = moves[0].replaces
		g.scratch.drop(done.Replaced.FileID)
	}
	return done
}
