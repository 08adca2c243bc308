package overlay

import (
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/hold/autorun"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Open opens a regular file that was looked up.
func (o *FS) Open(c vfs.Caller, node vfs.NodeRef, flags int) (file vfs.File, attr vfs.Attr, err error) {
	access := authz.AccessOf(flags)
	ch := &change{caller: c, kind: authz.Open, path: node.Path, leaves: autorun.File, ops: []groups.Op{groups.Edit}}
	if !access.Edit {
		ch.ops[0] = groups.Append
	}
	openOnHost := func() { file, attr, err = o.FS.Open(c, node, flags) }
	if _, isOpenCopy := o.open.find(node.Node); !isOpenCopy {
		if !access.Writes() && o.isHosts(node.Path) {
			openOnHost()
			return file, attr, err
		}
		if access.Writes() && o.ifPlain(openOnHost, ch) {
			return file, attr, err
		}
	}
	err = o.locked(func() (err error) {
		file, attr, err = o.openLocked(ch, node, flags)
		return err
	})
	return file, attr, err
}

func (o *FS) openLocked(ch *change, node vfs.NodeRef, flags int) (vfs.File, vfs.Attr, error) {
	c := ch.caller
	if node.Gone {
		fs, node, _ := o.resolve(node) // it cannot fail for such a node
		if fs == o.FS && o.needsCopy(node.Path) {
			return nil, vfs.Attr{}, syscall.ESTALE // the kernel then finds the copy that has taken the name
		}
		if fs == o.FS {
			return fs.Open(c, node, flags)
		}
		return o.wrap(c, flags)(fs.Open(c, node, flags))
	}
	o.review(node.Path)
	if reason := o.reasonToHold(ch); reason != "" && authz.AccessOf(flags).Writes() {
		if _, err := o.copyUp(ch, reason); err != nil {
			return nil, vfs.Attr{}, err
		}
	}
	if !o.store.Serves(node.Path) && o.hasLogin(node.Path) {
		return nil, vfs.Attr{}, o.refuse(c, authz.Open, node.Path, syscall.ENOSPC, "it has a login, and there is no room for a copy without that")
	}
	if !o.store.Serves(node.Path) {
		return o.FS.Open(c, node, flags)
	}
	_, copyNode, err := o.resolveToCopy(node)
	if id, isOpenCopy := o.open.find(node.Node); err != nil || o.IsOpen(node) || isOpenCopy && id != copyNode.FileID {
		return nil, vfs.Attr{}, syscall.ESTALE // the handles of one node share their cache, and their passthrough
	}
	file, attr, err := o.wrap(c, flags)(o.copies.Open(c, copyNode, flags))
	if err != nil {
		o.dropIfUnchanged(node.Path)
	}
	return file, attr, err
}

// Create makes a regular file and opens it.
func (o *FS) Create(c vfs.Caller, at vfs.ChildRef, flags int, spec vfs.CreateSpec) (file vfs.File, attr vfs.Attr, err error) {
	ch := &change{caller: c, kind: authz.Create, path: at.Path, leaves: autorun.File, ops: []groups.Op{groups.Create}}
	if flags&syscall.O_APPEND != 0 {
		ch.ops[0] = groups.CreateAppend
	}
	if !isAssigned(at.Folder) && o.ifPlain(func() { file, attr, err = o.FS.Create(c, at, flags, spec) }, ch) {
		return file, attr, err
	}
	o.identifyGit(ch)
	err = o.locked(func() (err error) {
		file, attr, err = o.createLocked(ch, at, flags, spec)
		return err
	})
	return file, attr, err
}

func (o *FS) createLocked(ch *change, at vfs.ChildRef, flags int, spec vfs.CreateSpec) (vfs.File, vfs.Attr, error) {
	hostAt, reason := o.placeNew(ch, at)
	if reason == "" {
		defer o.watchHead(ch.path)()
		return o.FS.Create(ch.caller, hostAt, flags, spec)
	}
	if _, err := o.current(ch.path); err == nil {
		return nil, vfs.Attr{}, authz.ExistsErrno(&authz.Op{IsExclusive: flags&syscall.O_EXCL != 0})
	}
	if old, err := o.host.Stat(ch.path); ch.git != nil && err == nil && old.IsRegular() {
		// git knows only whether a file is executable. With the rest of the old mode, switching back dissolves the hold.
		if (old.Mode^spec.Mode)&syscall.S_IXUSR == 0 {
			spec = vfs.CreateSpec{Mode: syscall.S_IFREG | old.Mode&0o777}
		}
		if o.mayReplace(ch.path) {
			return o.replace(ch.caller, ch.path, flags, spec)
		}
	}
	c, err := o.admitNew(ch, reason)
	if err != nil {
		return nil, vfs.Attr{}, err
	}
	file, attr, err := o.wrap(ch.caller, flags)(o.copies.Create(c, o.copyRef(ch.path), flags, spec))
	if err != nil {
		o.dropIfUnchanged(ch.path)
	}
	return file, attr, err
}

// mayReplace reports whether a file that git has removed from the store may be edited on the host.
func (o *FS) mayReplace(path string) bool {
	return o.store.Rebase(o.host, path) && o.finder.Find(path, autorun.File) == nil && o.binding().AllowsFile(path, groups.Edit)
}

// replace makes git's removal and creation of a file one edit of the host's. The file gets a new inode, as git expects.
func (o *FS) replace(c vfs.Caller, path string, flags int, spec vfs.CreateSpec) (vfs.File, vfs.Attr, error) {
	at, _ := childRef(o.host, path)
	c.Purpose = vfs.ToReplace
	removed, err := o.FS.Remove(c, at, false)
	if err != nil {
		return nil, vfs.Attr{}, err
	}
	removed.Close()
	if err := o.store.Drop(path); err != nil {
		return nil, vfs.Attr{}, err
	}
	return o.FS.Create(c, at, flags, spec)
}

// placeNew says where a new name goes: to the store for the given reason, or if that is "", to the host as hostAt.
func (o *FS) placeNew(ch *change, at vfs.ChildRef) (hostAt vfs.ChildRef, reason string) {
	o.review(ch.path)
	if reason := o.reasonToHold(ch); reason != "" {
		return at, reason
	}
	if hostAt, isOnHost := o.hostChild(at); isOnHost {
		return hostAt, ""
	}
	// The name is not held, but its directory exists only in the store so far. A refusal must leave none on the host.
	d := ch.refusal(o.binding())
	if dir, _ := vfs.Split(ch.path); d.Allowed() && o.mayMakeDirs(dir) && o.makeDirs(ch.caller, dir) == nil {
		hostAt, _ := o.hostChild(at)
		return hostAt, ""
	}
	return at, "its folder is held"
}

// admitNew readies the store for a new name.
func (o *FS) admitNew(ch *change, reason string) (vfs.Caller, error) {
	entry, c, err := o.admit(ch, reason)
	if err != nil {
		return c, err
	}
	if err := o.store.Set(entry); err != nil {
		return c, err
	}
	return c, o.store.MakeRoom(ch.path)
}

// watchHead is called before a change to the host, and its result after that. A HEAD decides whether its folder is a git directory.
func (o *FS) watchHead(path string) (done func()) {
	if !autorun.IsHead(path) {
		return func() {}
	}
	before, err := o.host.Stat(path)
	return func() {
		if _, errAfter := o.host.Stat(path); errAfter != err {
			o.finder.NoteChange(path, hold.Version{Kind: before.Kind()})
		}
	}
}

// Make creates a directory, a symlink, or what mknod does.
func (o *FS) Make(c vfs.Caller, at vfs.ChildRef, spec vfs.CreateSpec) (attr vfs.Attr, err error) {
	kind := spec.Mode & syscall.S_IFMT
	ch := &change{caller: c, kind: authz.Mknod, path: at.Path, leaves: autorun.ChangeTo(kind), ops: []groups.Op{groups.Link, groups.Create}}
	switch kind {
	case syscall.S_IFREG:
		file, attr, err := o.Create(c, at, syscall.O_WRONLY|syscall.O_EXCL, spec)
		if err == nil {
			file.Close()
		}
		return attr, err
	case syscall.S_IFDIR:
		ch.kind = authz.Mkdir
		ch.ops = []groups.Op{groups.Mkdir}
	case syscall.S_IFLNK:
		ch.kind = authz.Symlink
	}
	if !isAssigned(at.Folder) && o.ifPlain(func() { attr, err = o.FS.Make(c, at, spec) }, ch) {
		return o.dirIDs.apply(at.Path, attr), err
	}
	o.identifyGit(ch)
	err = o.locked(func() (err error) {
		if err := o.makeLocked(ch, at, spec); err != nil {
			return err
		}
		attr, err = o.current(at.Path)
		return err
	})
	return attr, err
}

func (o *FS) makeLocked(ch *change, at vfs.ChildRef, spec vfs.CreateSpec) error {
	hostAt, reason := o.placeNew(ch, at)
	if reason == "" {
		defer o.watchHead(ch.path)()
		_, err := o.FS.Make(ch.caller, hostAt, spec)
		return err
	}
	if _, err := o.current(ch.path); err == nil {
		return syscall.EEXIST
	}
	if ch.kind == authz.Mknod {
		return o.refuse(ch.caller, ch.kind, ch.path, syscall.EPERM, onlyPlainFiles)
	}
	c, err := o.admitNew(ch, reason)
	if err != nil {
		return err
	}
	defer o.settle(ch.caller, ch.path)
	if ch.kind == authz.Symlink {
		_, err := o.copies.Make(c, o.copyRef(ch.path), spec)
		return err
	}
	if _, err := o.copies.Enforcer().Authorize(c, &authz.Op{Kind: authz.Mkdir, Path: ch.path, Mode: spec.Mode}); err != nil {
		return err
	}
	if ch.git != nil && o.isHostsDir(ch.path) {
		return o.store.Drop(ch.path) // it was removed only in the store, and git does not know its mode
	}
	entry, _ := o.store.Entry(ch.path)
	return o.store.Put(entry, hold.Version{Kind: syscall.S_IFDIR, Mode: spec.Mode & 0o777 &^ spec.Umask}, &vfs.Attr{Owner: c.Owner})
}
