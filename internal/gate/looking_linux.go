package gate

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Lookup describes what has a name, unless it is hidden.
func (g *Gate) Lookup(c vfs.Caller, at vfs.ChildRef) (vfs.Attr, error) {
	attr, err := g.peek(at)
	if err == syscall.ESTALE {
		return attr, err
	}
	if r := g.enforced().check(at.Path, groups.Stat, attr.IsDir()); !r.Allowed() {
		if err = g.refuse(request{caller: c, op: "lookup"}, r); err == syscall.ENOENT {
			err = vfs.ErrHidden
		}
		return vfs.Attr{}, err
	}
	if why, unfit := errors.AsType[tree.Unservable](err); unfit {
		return vfs.Attr{}, g.refuse(request{caller: c, op: "lookup"}, never(at.Path, groups.Stat, string(why)))
	}
	return attr, err
}

// Stat describes a file that was looked up.
func (g *Gate) Stat(o vfs.NodeRef) (vfs.Attr, error) {
	if h := g.handles.borrow(o, anyAccess); h != nil {
		defer h.release()
		attr, err := h.Stat()
		if h.stored {
			attr.Nlink = 0
		}
		return attr, err
	}
	if !o.Gone {
		if attr, err := g.tree.Stat(o.Path); err == nil && o.Is(&attr) || err != nil && !vanished(err) {
			return attr, err
		}
	}
	return vfs.Attr{}, syscall.ESTALE
}

// vanished reports whether an error says that a path no longer leads anywhere.
func vanished(err error) bool { return err == syscall.ENOENT || err == syscall.ESTALE }

// reach calls act on the very file that o stands for. An open handle serves if
// suits says that it has the rights, or if the file has no name left to protect.
func (g *Gate) reach(o vfs.NodeRef, suits func(access) bool, act func(tree.File) error) error {
	if h := g.handles.borrow(o, suits); h != nil {
		defer h.release()
		return act(h.File)
	}
	if !o.Gone {
		ref, err := g.tree.Ref(o.Path)
		if err == nil {
			defer ref.Close()
			if attr, err := ref.Stat(); err == nil && o.Is(&attr) {
				return act(ref)
			}
		} else if !vanished(err) {
			return err
		}
	}
	if h := g.handles.borrow(o, anyAccess); h != nil {
		defer h.release()
		if attr, err := h.Stat(); err == nil && attr.Nlink == 0 && !h.stored {
			return act(h.File)
		}
	}
	return syscall.ESTALE
}

func anyAccess(access) bool { return true }

// Readlink gives a symlink's target, which like stat is always answered.
func (g *Gate) Readlink(o vfs.NodeRef) (target string, err error) {
	err = g.reach(o, anyAccess, func(f tree.File) (err error) {
		target, err = f.Readlink()
		return err
	})
	return target, err
}

// List gives the entries of a folder that may appear in its listing.
func (g *Gate) List(c vfs.Caller, dir string) ([]vfs.Entry, error) {
	err := g.admit(request{caller: c, op: "readdir"}, func(j *Judge) ruling {
		r := j.check(dir, groups.List, true)
		if r.Verdict == policy.Ask {
			r.Verdict, r.Reason, r.Alternative = policy.Allow, "", ""
		}
		return r
	})
	if err != nil {
		return nil, err
	}
	var entries []vfs.Entry
	err = g.tree.ReadDir(dir, func(e vfs.Entry) bool {
		if g.enforced().listed(vfs.Join(dir, e.Name), e.Kind == syscall.S_IFDIR) {
			entries = append(entries, e)
		}
		return true
	})
	return g.WithPrivateEntries(dir, entries), err
}

// Folder opens dir, for describing the entries that List gave.
func (g *Gate) Folder(dir vfs.NodeRef) (vfs.Folder, error) {
	return g.tree.Folder(dir.Path, dir.FileID)
}

// SyncDir makes a folder's entries durable.
func (g *Gate) SyncDir(dir string) error { return g.tree.SyncDir(dir) }

// Statfs describes the backing filesystem.
func (g *Gate) Statfs() (unix.Statfs_t, error) { return g.tree.Statfs() }

// Watch reports changes to the tree.
func (g *Gate) Watch() (vfs.Watcher, error) {
	watcher, err := g.tree.Watch()
	if err != nil {
		return nil, err
	}
	return watcher, nil
}

// Peek is Lookup for the server's own use, with nothing recorded. It describes even what is hidden.
func (g *Gate) Peek(at vfs.ChildRef) (vfs.Attr, error) {
	attr, err := g.peek(at)
	if err == nil && at.Path != "." && !g.enforced().allows(at.Path, groups.Stat, attr.IsDir()) {
		return attr, vfs.ErrHidden
	}
	return attr, err
}

func (g *Gate) peek(at vfs.ChildRef) (vfs.Attr, error) {
	dir, name, err := g.tree.FolderOf(at)
	if err != nil {
		return vfs.Attr{}, err
	}
	defer dir.Close()
	return dir.Stat(name)
}

// Names is List for the server's own use, with nothing judged or recorded.
func (g *Gate) Names(dir string) (names []string, err error) {
	err = g.tree.ReadDir(dir, func(e vfs.Entry) bool {
		names = append(names, e.Name)
		return true
	})
	return names, err
}
