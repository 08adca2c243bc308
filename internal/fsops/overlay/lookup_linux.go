package overlay

import (
	"path"
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/enforce"
	"github.com/sandboxfs/sandboxfs/internal/fsops"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// looker looks a name up in one of the two trees.
type looker func(*fsops.FS, vfs.ChildRef) (vfs.Attr, error)

// Lookup describes what has a name.
func (o *FS) Lookup(c vfs.Caller, at vfs.ChildRef) (vfs.Attr, error) {
	return o.lookup(at, func(fs *fsops.FS, at vfs.ChildRef) (vfs.Attr, error) { return fs.Lookup(c, at) })
}

// Peek is Lookup for the server's own use.
func (o *FS) Peek(at vfs.ChildRef) (vfs.Attr, error) { return o.lookup(at, (*fsops.FS).Peek) }

func (o *FS) lookup(at vfs.ChildRef, look looker) (attr vfs.Attr, err error) {
	if o.isWatched.Load() && o.isHosts(at.Path) && !isAssigned(at.Folder) {
		attr, err = look(o.FS, at)
		if err != syscall.ENOENT || !o.store.HasBeneath(at.Path) {
			return o.dirIDs.apply(at.Path, attr), err
		}
	}
	err = o.locked(func() (err error) {
		attr, err = o.describe(at, look)
		return err
	})
	return attr, err
}

// hostChild translates a name for the host's tree. It reports false if the name's directory is one that the host lacks.
func (o *FS) hostChild(at vfs.ChildRef) (vfs.ChildRef, bool) {
	if !isAssigned(at.Folder) {
		return at, true
	}
	return childRef(o.host, at.Path)
}

// hostNode translates a node for the host's tree. It reports false for a directory that the host lacks.
func (o *FS) hostNode(node vfs.NodeRef) (vfs.NodeRef, bool) {
	if !isAssigned(node.FileID) {
		return node, true
	}
	attr, err := o.host.Stat(node.Path)
	if err != nil || !attr.IsDir() || node.Gone {
		return node, false
	}
	node.FileID = attr.FileID
	return node, true
}

// describe is lookup with the locks held.
func (o *FS) describe(at vfs.ChildRef, look looker) (vfs.Attr, error) {
	o.review(at.Path)
	entry, hasEntry := o.store.Entry(at.Path)
	if hasEntry && entry.Dir == nil {
		return o.describeCopy(at.Path, look)
	}
	attr, err := vfs.Attr{}, error(syscall.ENOENT)
	if hostAt, isOnHost := o.hostChild(at); isOnHost {
		attr, err = look(o.FS, hostAt)
	}
	switch {
	case hasEntry && err == nil && attr.IsDir():
		attr.Mode = syscall.S_IFDIR | entry.Dir.Mode
	case hasEntry && err != vfs.ErrHidden, err == syscall.ENOENT && o.leadsToCopy(at.Path):
		return o.describeOwnDir(at.Path, look)
	}
	return o.dirIDs.apply(at.Path, attr), err
}

// describeCopy keeps the kernel from caching a copy's attributes or its absence, so that each use notices a hold that has ended.
func (o *FS) describeCopy(path string, look looker) (vfs.Attr, error) {
	if !o.store.Exists(path) {
		return vfs.Attr{}, vfs.ErrHidden
	}
	attr, err := look(o.copies, o.copyRef(path))
	attr.Volatile = true
	return attr, err
}

// leadsToCopy reports whether there is a copy beneath a path, as when the host has removed a directory with a held file in it.
func (o *FS) leadsToCopy(dir string) bool {
	return slices.ContainsFunc(o.store.PathsBeneath(dir), func(path string) bool {
		o.review(path)
		return o.store.Exists(path)
	})
}

// describeOwnDir describes a directory that the host lacks.
func (o *FS) describeOwnDir(path string, look looker) (vfs.Attr, error) {
	attr, err := look(o.copies, o.copyRef(path))
	if err != nil {
		return attr, err
	}
	root, err := o.host.Stat(".")
	attr.FileID = o.dirIDs.assign(path, root.Dev)
	attr.Mode = syscall.S_IFDIR | 0o755
	attr.Owner = root.Owner
	attr.Unbacked = true
	if entry, _ := o.store.Entry(path); entry.Dir != nil {
		attr.Mode = syscall.S_IFDIR | entry.Dir.Mode
		attr.Owner = entry.Dir.Owner
	}
	return attr, err
}

// current describes what the sandbox sees at a path, with the locks held.
func (o *FS) current(path string) (vfs.Attr, error) {
	return o.describe(vfs.ChildRef{Path: path, Folder: vfs.FileID{Ino: firstDirInode}}, (*fsops.FS).Peek)
}

// isHostsNode reports whether a node is sure to be the host's file, with the ID that it has there.
func (o *FS) isHostsNode(node vfs.NodeRef) bool {
	_, isOpenCopy := o.open.find(node.Node)
	return !isOpenCopy && !o.store.Serves(node.Path) && !isAssigned(node.FileID)
}

// resolve gives the tree that has a node's file, and the node with the ID that it has there. It needs the locks.
//
// A node for the host's file goes on to stand for its copy. The alternative, ESTALE, is retried only once, and that
// retry may have been used up already.
func (o *FS) resolve(node vfs.NodeRef) (*fsops.FS, vfs.NodeRef, error) {
	if id, isOpenCopy := o.open.find(node.Node); isOpenCopy {
		node.FileID = id
		return o.copies, node, nil
	}
	if !node.Gone {
		o.review(node.Path)
	}
	if node.Gone || !o.store.Serves(node.Path) || o.IsOpen(node) {
		return o.FS, node, nil
	}
	return o.resolveToCopy(node)
}

func (o *FS) resolveToCopy(node vfs.NodeRef) (*fsops.FS, vfs.NodeRef, error) {
	attr, exists := o.store.Stat(node.Path)
	isOtherSymlink := node.Kind == syscall.S_IFLNK && attr.FileID != node.FileID // the kernel has cached its target
	if !exists || attr.Kind() != node.Kind || isOtherSymlink {
		return nil, node, syscall.ESTALE
	}
	node.FileID = attr.FileID
	return o.copies, node, nil
}

// withNode calls act with the tree that has a node's file, which is no directory.
func (o *FS) withNode(node vfs.NodeRef, act func(*fsops.FS, vfs.NodeRef) error) error {
	if o.isHostsNode(node) {
		return act(o.FS, node)
	}
	return o.locked(func() error {
		fs, node, err := o.resolve(node)
		if err != nil {
			return err
		}
		return act(fs, node)
	})
}

// Stat describes a file that was looked up.
func (o *FS) Stat(node vfs.NodeRef) (attr vfs.Attr, err error) {
	if node.Kind == syscall.S_IFDIR && !node.Gone && !o.isHostsNode(node) {
		err = o.locked(func() (err error) {
			attr, err = o.statDir(node)
			return err
		})
		return attr, err
	}
	err = o.withNode(node, func(fs *fsops.FS, node vfs.NodeRef) (err error) {
		attr, err = fs.Stat(node)
		attr.Volatile = fs == o.copies || o.store.Serves(node.Path)
		return err
	})
	return attr, err
}

func (o *FS) statDir(node vfs.NodeRef) (vfs.Attr, error) {
	attr, err := o.current(node.Path)
	if err != nil || !node.Is(&attr) {
		return vfs.Attr{}, syscall.ESTALE
	}
	return attr, nil
}

// Readlink gives a symlink's target.
func (o *FS) Readlink(node vfs.NodeRef) (target string, err error) {
	err = o.withNode(node, func(fs *fsops.FS, node vfs.NodeRef) (err error) {
		target, err = fs.Readlink(node)
		return err
	})
	return target, err
}

// hostHasDir is false only for a directory that the host is known to lack.
func (o *FS) hostHasDir(dir string) bool {
	if _, isOwn := o.dirIDs.find(dir); !isOwn {
		return true
	}
	attr, err := o.host.Stat(dir)
	return err == nil && attr.IsDir()
}

// List gives the entries of a directory that may appear in its listing.
func (o *FS) List(c vfs.Caller, dir string) (entries []vfs.Entry, err error) {
	o.noticeEndedGitCommands()
	var listing enforce.Listing
	if o.hostHasDir(dir) {
		listing, err = o.Listing(c, dir)
	} else {
		_, err = o.copies.Enforcer().Authorize(c, &authz.Op{Kind: authz.ReadDir, Path: dir})
	}
	if err != nil {
		return nil, err
	}
	others := map[string]bool{}
	for _, e := range listing.LeftOut {
		if e.Kind == syscall.S_IFREG && o.isCredential(vfs.Join(dir, e.Name)) {
			others[e.Name] = true // git may track it
		}
	}
	if len(others) == 0 && o.isWatched.Load() && !o.store.HasBeneath(dir) {
		return listing.Shown, nil
	}
	err = o.locked(func() error {
		for _, name := range o.store.NamesIn(dir) {
			others[name] = true
		}
		entries = slices.DeleteFunc(listing.Shown, func(e vfs.Entry) bool { return others[e.Name] })
		for name := range others {
			path := vfs.Join(dir, name)
			attr, err := o.current(path)
			if err == nil && o.binding().WithPublic(o.store.Serves).IsListed(path, attr.IsDir()) {
				entries = append(entries, vfs.Entry{Name: name, Ino: attr.Ino, Kind: attr.Kind()})
			}
		}
		return nil
	})
	return entries, err
}

// IsListed reports whether a listing of its directory would show a path. It records nothing.
func (o *FS) IsListed(file string, isDir bool) bool {
	a := o.binding()
	if !a.Allows(path.Dir(file), groups.List, true) {
		return false
	}
	isListed := a.IsListed(file, isDir)
	if !isListed && o.isCredential(file) {
		_ = o.locked(func() error { // if the store cannot be read, nothing is public
			o.review(file)
			isListed = a.WithPublic(o.store.Serves).IsListed(file, isDir)
			return nil
		})
	}
	return isListed
}

// Names is List for the server's own use.
func (o *FS) Names(dir string) (names []string, err error) {
	if o.hostHasDir(dir) {
		names, err = o.FS.Names(dir)
	}
	return append(names, o.store.NamesIn(dir)...), err
}

// SyncDir makes a directory's entries durable.
func (o *FS) SyncDir(dir string) error {
	if !o.hostHasDir(dir) {
		return o.copies.SyncDir(dir)
	}
	return o.FS.SyncDir(dir)
}

// Folder opens dir, for describing its entries.
func (o *FS) Folder(dir vfs.NodeRef) (vfs.Folder, error) {
	f := folder{overlay: o, dir: dir}
	if hostDir, isOnHost := o.hostNode(dir); isOnHost {
		var err error
		f.host, err = o.FS.Folder(hostDir)
		if err != nil {
			return nil, err
		}
	}
	return f, nil
}

// folder is an open directory that may contain copies.
type folder struct {
	overlay *FS
	dir     vfs.NodeRef
	// host is nil if the host lacks the directory.
	host vfs.Folder
}

func (f folder) Stat(name string) (vfs.Attr, error) {
	o := f.overlay
	if f.host != nil && o.store.Len() == 0 && !o.dirIDs.isUsed.Load() && !isConfigName(name) {
		return f.host.Stat(name)
	}
	at := f.dir.Child(name)
	if f.host == nil || o.hasLogin(at.Path) || o.store.Serves(at.Path) || o.store.HasBeneath(at.Path) {
		attr, err := o.Peek(at)
		if err == vfs.ErrHidden {
			err = syscall.ENOENT
		}
		return attr, err
	}
	attr, err := f.host.Stat(name)
	return o.dirIDs.apply(at.Path, attr), err
}

func (f folder) Close() {
	if f.host != nil {
		f.host.Close()
	}
}
