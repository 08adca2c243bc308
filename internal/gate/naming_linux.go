package gate

import (
	"syscall"
	"time"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Make creates a folder, a symlink, or what mknod does.
func (g *Gate) Make(c vfs.Caller, at vfs.ChildRef, n vfs.CreateSpec) (vfs.Attr, error) {
	kind, op := n.Mode&syscall.S_IFMT, "mknod"
	switch kind {
	case syscall.S_IFREG:
		file, attr, err := g.Create(c, at, syscall.O_WRONLY|syscall.O_EXCL, n)
		if err == nil {
			file.Close()
		}
		return attr, err
	case syscall.S_IFDIR:
		op = "mkdir"
	case syscall.S_IFLNK:
		op = "symlink"
		if g.isAnnex() {
			const reason = "programs outside the sandbox would write through a symlink here"
			return vfs.Attr{}, g.refuse(request{caller: c, op: op}, never(at.Path, groups.Link, reason))
		}
	}
	dir, name, err := g.tree.FolderOf(at)
	if err != nil {
		return vfs.Attr{}, err
	}
	defer dir.Close()
	req := request{caller: c, op: op}
	if err = g.admit(req, func(j *Judge) ruling { return j.make(at.Path, kind) }); err != nil {
		return vfs.Attr{}, err
	}
	g.names.RLock()
	defer g.names.RUnlock()
	change := g.options.History.Creating(at.Path)
	if err = g.kept(req, at.Path, groups.Create, change); err == nil {
		err = writer.Folder(dir).Make(name, n, g.ownerFor(c))
		change.Made(err == nil)
	}
	if err == syscall.EEXIST && !g.exists(at.Path) {
		// A folder would be the way to something allowed, and the file that has its name is hidden.
		if r := g.enforced().check(at.Path, groups.Stat, false); r.Hidden {
			err = g.refuse(req, r)
		}
	}
	if err != nil {
		return vfs.Attr{}, err
	}
	g.changed(at.Path, false, true)
	return dir.Stat(name)
}

// Link gives a file a further name.
func (g *Gate) Link(c vfs.Caller, o vfs.NodeRef, to vfs.ChildRef) (attr vfs.Attr, err error) {
	if o.Gone {
		return vfs.Attr{}, syscall.ENOENT
	}
	if attr, err = g.tree.Stat(o.Path); err != nil || !o.Is(&attr) {
		return vfs.Attr{}, syscall.ESTALE
	}
	dir, name, err := g.tree.FolderOf(to)
	if err != nil {
		return vfs.Attr{}, err
	}
	defer dir.Close()
	req := request{caller: c, op: "link", from: o.Path, to: to.Path, moves: []move{{from: o.Path, to: to.Path, file: attr}}}
	g.saves.naming(attr.FileID)
	g.names.RLock()
	defer g.names.RUnlock()
	defer g.succeeding(c, &req.moves[0])(&err)
	if err = g.admit(req, func(j *Judge) ruling { return j.hardLink(o.Path, to.Path, o.Kind) }); err == nil {
		err = g.keeping(req, to.Path, groups.Link, g.options.History.Linking(o.Path, to.Path), func() error { return writer.Folder(dir).Link(o.Path, name) })
	}
	if err != nil {
		return vfs.Attr{}, err
	}
	g.changed(to.Path, false, true)
	return dir.Stat(name)
}

// Remove is rmdir if isDir, and unlink if not. It describes what it removed.
func (g *Gate) Remove(c vfs.Caller, at vfs.ChildRef, isDir bool) (left vfs.Unlinked, err error) {
	dir, name, err := g.tree.FolderOf(at)
	if err != nil {
		return left, err
	}
	defer dir.Close()
	attr, err := dir.Stat(name)
	if err != nil {
		return left, err
	} else if attr.IsDir() != isDir {
		return left, syscall.ESTALE // the host has put something else there
	}
	req := request{caller: c, op: "unlink"}
	if isDir {
		req.op = "rmdir"
	}
	err = g.admit(req, func(j *Judge) ruling {
		r := j.check(at.Path, groups.Delete, isDir)
		if !r.Allowed() {
			if f := g.scratchOf(c, attr.FileID, at.Path); f != nil && f.exclusive {
				return allowed().as(at.Path, groups.Delete)
			}
		}
		return r
	})
	if err != nil {
		return left, err
	}
	g.names.RLock()
	defer g.names.RUnlock()
	// Freeing an inode is most of a delete's cost. Held until the kernel forgets it,
	// that is paid after the caller has its answer. Large files free their space at once.
	const small = 256 << 10
	change := g.options.History.Removing(history.Removal{Path: at.Path, Attr: &attr, InUse: g.handles.has(attr.FileID)})
	err = g.keeping(req, at.Path, groups.Delete, change, func() error {
		// One that history has taken is not freed at all.
		left = g.remains(dir, name, at.Path, attr, attr.Size <= small && g.tree.Local(attr.FileID) && !change.Linked(), false)
		before := g.holdFormer(dir, name, at.Path, &attr)
		err := writer.Folder(dir).Remove(name, isDir)
		g.formers.add(before, err == nil)
		return err
	})
	if err == nil {
		g.handles.loseName(attr.FileID, at.Path)
		g.scratch.drop(attr.FileID)
		g.mappable.removed(&attr)
		g.changed(at.Path, true, false)
		return left, nil
	}
	left.Close()
	if err == syscall.ENOTEMPTY {
		if r, found := g.enforced().unlistedIn(at.Path); found {
			err = g.refuse(req, r)
		}
	}
	return vfs.Unlinked{}, err
}

// remains describes a file that is about to lose its name, and holds on to it if asked to.
func (g *Gate) remains(dir *tree.Folder, name, path string, attr vfs.Attr, hold, stored bool) vfs.Unlinked {
	left := vfs.Unlinked{Attr: attr}
	if !hold || g.checkDescriptors() != nil {
		return left
	}
	if ref, err := dir.Ref(name); err == nil {
		if now, err := ref.Stat(); err == nil && now.FileID == attr.FileID {
			h := g.newHandle(ref, heldName{path, true}, &attr, access{})
			h.stored = stored
			h.orphaned.Store(new(time.Now()))
			left.File = h
		} else {
			ref.Close()
		}
	}
	return left
}
