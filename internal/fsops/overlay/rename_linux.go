package overlay

import (
	"path"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/hold/autorun"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Link gives a file a further name. It answers EXDEV if either name is held, because one could be written through the other.
func (o *FS) Link(c vfs.Caller, node vfs.NodeRef, to vfs.ChildRef) (attr vfs.Attr, err error) {
	leaves := autorun.ChangeTo(node.Kind)
	source := &change{caller: c, kind: authz.Link, path: node.Path, leaves: leaves}
	dest := &change{caller: c, kind: authz.Link, path: to.Path, leaves: leaves}
	if !isAssigned(to.Folder) && o.ifPlain(func() { attr, err = o.FS.Link(c, node, to) }, source, dest) {
		return attr, err
	}
	err = o.locked(func() (err error) {
		o.review(source.path)
		if !o.needsCopy(source.path) {
			o.dropIfUnchanged(source.path)
		}
		if o.reasonToHold(source) != "" {
			return syscall.EXDEV
		}
		dest.ops = []groups.Op{groups.Link}
		hostTo, reason := o.placeNew(dest, to)
		if reason != "" {
			return syscall.EXDEV
		}
		defer o.watchHead(dest.path)()
		attr, err = o.FS.Link(c, node, hostTo)
		return err
	})
	return attr, err
}

// Rename is renameat2.
func (o *FS) Rename(c vfs.Caller, from, to vfs.ChildRef, flags uint32) (renamed vfs.Renamed, err error) {
	var checkout *gitCaller
	if autorun.IsIndex(to.Path) {
		checkout = o.checkoutOf(c)
		o.announceGitChanges(c, checkout)
	}
	file, _ := o.host.Stat(from.Path) // if the host lacks it, the store may have it
	source := &change{caller: c, kind: authz.Rename, path: from.Path, leaves: autorun.Removed}
	dest := &change{caller: c, kind: authz.Rename, path: to.Path, leaves: autorun.ChangeTo(file.Kind())}
	dest.isCheckout = checkout != nil
	isSimple := !file.IsDir() && flags&unix.RENAME_EXCHANGE == 0 && !isAssigned(from.Folder) && !isAssigned(to.Folder)
	if isSimple && !o.store.HasBeneath(from.Path) && o.ifPlain(func() { renamed, err = o.FS.Rename(c, from, to, flags) }, source, dest) {
		return renamed, err
	}
	err = o.locked(func() (err error) {
		renamed, err = o.renameLocked(source, dest, from, to, flags)
		return err
	})
	return renamed, err
}

func (o *FS) renameLocked(source, dest *change, from, to vfs.ChildRef, flags uint32) (vfs.Renamed, error) {
	for _, name := range []string{from.Path, to.Path} {
		o.review(name)
		if !o.needsCopy(name) {
			o.dropIfUnchanged(name)
		}
	}
	file, err := o.current(from.Path)
	if err != nil {
		return vfs.Renamed{}, syscall.ESTALE
	}
	var replaces *vfs.Attr
	if old, err := o.current(to.Path); err == nil {
		replaces = &old
	}
	switch {
	case replaces != nil && flags&unix.RENAME_NOREPLACE != 0:
		return vfs.Renamed{}, syscall.EEXIST
	case replaces != nil && flags&unix.RENAME_EXCHANGE != 0:
		if !o.mayCarry(from.Path, to.Path, &file) || !o.mayCarry(to.Path, from.Path, replaces) {
			return vfs.Renamed{}, syscall.EXDEV
		}
		return o.renameOnHost(source.caller, from, to, flags)
	case file.IsDir():
		return o.renameDir(source.caller, from, to, flags, file)
	}
	source.ops = []groups.Op{groups.Move}
	dest.leaves = autorun.ChangeTo(file.Kind())
	dest.ops = []groups.Op{groups.MoveIn}
	if replaces != nil {
		dest.ops[0] = groups.Edit
	}
	sourceReason := o.reasonToHold(source)
	_, destReason := o.placeNew(dest, to)
	var index autorun.NewIndex
	if sourceReason == "" && autorun.IsIndex(to.Path) && !o.store.Serves(to.Path) {
		index = o.finder.JudgeIndex(from.Path, to.Path)
	}
	switch {
	case sourceReason == "" && destReason == "", index.IsHarmless:
		return o.renameOnHost(source.caller, from, to, flags)
	case index.Secret != "" && (!dest.isCheckout || path.Base(to.Path) != "index"):
		return vfs.Renamed{}, o.refuseTracking(dest, index.Secret)
	case !file.IsRegular() && file.Kind() != syscall.S_IFLNK || flags&^unix.RENAME_NOREPLACE != 0:
		return vfs.Renamed{}, syscall.EXDEV
	case sourceReason == "":
		return o.moveToStore(dest, destReason, from, replaces)
	}
	return o.renameInStore(source, dest, sourceReason, destReason)
}

// refuseTracking refuses an index that would have git on the host commit a secret. git then fails, and has changed nothing.
func (o *FS) refuseTracking(index *change, secret string) error {
	reason := "git would start to track " + quote.Single(secret) + ", whose content the sandbox may not see, and the user's next commit would publish it"
	d := authz.HardDeny(index.path, groups.Edit, syscall.EACCES, reason)
	d.Alternative = "leave that file out, and add it to .gitignore"
	return o.Enforcer().Refuse(index.caller, authz.Rename, d)
}

func (o *FS) renameOnHost(c vfs.Caller, from, to vfs.ChildRef, flags uint32) (vfs.Renamed, error) {
	hostFrom, hasFrom := o.hostChild(from)
	hostTo, hasTo := o.hostChild(to)
	if !hasFrom || !hasTo {
		return vfs.Renamed{}, syscall.EXDEV
	}
	defer o.watchHead(from.Path)()
	defer o.watchHead(to.Path)()
	renamed, err := o.FS.Rename(c, hostFrom, hostTo, flags)
	if err != nil {
		return renamed, err
	}
	if attr, err := o.host.Stat(to.Path); flags&unix.RENAME_EXCHANGE != 0 || err == nil && attr.IsDir() {
		o.dirIDs.swap(from.Path, to.Path)
		o.finder.NoteMove(to.Path)
	}
	return renamed, nil
}

// mayCarry reports whether what is at from can take the name to on the host, with nothing held coming or going along.
func (o *FS) mayCarry(from, to string, file *vfs.Attr) bool {
	inStore := slices.Concat(o.store.PathsBeneath(from), o.store.PathsBeneath(to))
	for _, name := range inStore {
		o.review(name)
		if !o.isOwnCredential(name) {
			o.dropIfUnchanged(name)
		}
	}
	if slices.ContainsFunc(append(inStore, from, to), o.store.Serves) {
		return false
	}
	if file.IsDir() {
		return o.finder.MayMove(from, to)
	}
	isHeld := o.finder.Find(from, autorun.Removed) != nil || o.finder.Find(to, autorun.ChangeTo(file.Kind())) != nil
	return !isHeld && !autorun.IsHead(from) && !autorun.IsHead(to)
}

// renameDir answers EXDEV if something held would come or go with the directory. mv then copies it file by file.
func (o *FS) renameDir(c vfs.Caller, from, to vfs.ChildRef, flags uint32, dir vfs.Attr) (vfs.Renamed, error) {
	if o.mayCarry(from.Path, to.Path, &dir) {
		dest := &change{caller: c, kind: authz.Rename, path: to.Path, leaves: autorun.Dir, ops: []groups.Op{groups.Move}}
		o.placeNew(dest, to)
		return o.renameOnHost(c, from, to, flags)
	}
	// If the directory may not move, refuse now. After EXDEV, mv would copy and remove a part of it.
	d := o.binding().CheckDir(from.Path, groups.Move)
	if o.hostHasDir(from.Path) {
		d = o.binding().DecideMoveAway(from.Path, dir)
	}
	if d.Verdict == policy.Deny {
		return vfs.Renamed{}, o.Enforcer().Refuse(c, authz.Rename, d)
	}
	if o.isGit(c) { // git does not fall back to copying
		d = authz.HardDeny(from.Path, groups.Move, syscall.EXDEV, "a folder cannot be renamed with held files in it")
		d.Alternative = "move it with mv, which copies it, and then run git add -A"
		return vfs.Renamed{}, o.Enforcer().Refuse(c, authz.Rename, d)
	}
	return vfs.Renamed{}, syscall.EXDEV
}

// moveToStore renames a file of the host's to a held path, as a save through a temp file does.
func (o *FS) moveToStore(dest *change, reason string, from vfs.ChildRef, replaces *vfs.Attr) (vfs.Renamed, error) {
	c := dest.caller
	hostFrom, _ := o.hostChild(from)
	if o.isCredential(dest.path) {
		// The host's enforcer exempts such a path only once it has an entry.
		if _, err := o.copyUp(dest, reason); err != nil {
			return vfs.Renamed{}, err
		}
	}
	dest.ops = nil // the rename as a whole is decided next
	defer o.settle(c, dest.path)
	defer o.watchHead(from.Path)()
	err := o.MoveToCopy(c, hostFrom, dest.path, replaces, func(file *vfs.Attr) error {
		if err := o.checkSize(c, authz.Rename, dest.path, file.Size, file.Size); err != nil {
			return err
		}
		v, err := hold.Read(o.host, from.Path)
		if err != nil {
			return err
		}
		entry, _, err := o.admit(dest, reason)
		if err != nil {
			return err
		}
		return o.store.Put(entry, v, file)
	})
	if err != nil || replaces == nil {
		return vfs.Renamed{}, err
	}
	return vfs.Renamed{Replaced: &vfs.Unlinked{Attr: *replaces, Replaced: true}}, nil
}

// renameInStore renames a held file. If its new name is not held, settling passes it on to the host.
func (o *FS) renameInStore(source, dest *change, sourceReason, destReason string) (vfs.Renamed, error) {
	c := source.caller
	defer o.settle(c, source.path)
	defer o.settle(c, dest.path)
	if _, err := o.copyUp(source, sourceReason); err != nil {
		return vfs.Renamed{}, err
	}
	if destReason == "" {
		destReason = "it was moved there from a held path"
	}
	if _, err := o.copyUp(dest, destReason); err != nil {
		return vfs.Renamed{}, err
	}
	if err := o.store.MakeRoom(dest.path); err != nil {
		return vfs.Renamed{}, err
	}
	return o.copies.Rename(c, o.copyRef(source.path), o.copyRef(dest.path), 0)
}
