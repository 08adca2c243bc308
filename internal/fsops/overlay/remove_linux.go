package overlay

import (
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/hold/autorun"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Remove is rmdir if isDir, and unlink if not.
func (o *FS) Remove(c vfs.Caller, at vfs.ChildRef, isDir bool) (removed vfs.Unlinked, err error) {
	// git changes a file by removing and creating it, so it must not remove one that it could not create again.
	ch := &change{caller: c, kind: authz.Unlink, path: at.Path, leaves: autorun.Removed, ops: []groups.Op{groups.Delete, groups.Create}}
	if isDir {
		ch = &change{caller: c, kind: authz.Rmdir, path: at.Path, leaves: autorun.Dir, ops: []groups.Op{groups.Delete}}
	}
	removeOnHost := func() { removed, err = o.FS.Remove(c, at, isDir) }
	if isAssigned(at.Folder) || o.store.HasBeneath(at.Path) || !o.ifPlain(removeOnHost, ch) {
		o.identifyGit(ch)
		err = o.locked(func() (err error) {
			removed, err = o.removeLocked(ch, at)
			return err
		})
	}
	if err == nil && isDir {
		o.dirIDs.forget(at.Path)
	}
	return removed, err
}

func (o *FS) removeLocked(ch *change, at vfs.ChildRef) (vfs.Unlinked, error) {
	isDir := ch.kind == authz.Rmdir
	if isDir {
		// A removal that was held for the sake of another file may be harmless now that the other is gone too.
		for _, path := range slices.Backward(o.store.PathsBeneath(ch.path)) {
			o.settleQuietly(ch.caller, path)
		}
	}
	attr, err := o.current(ch.path)
	if err != nil || attr.IsDir() != isDir {
		return vfs.Unlinked{}, syscall.ESTALE
	}
	if o.Enforcer().TempState(ch.caller, attr.FileID, ch.path) == authz.OwnExclusiveTemp {
		ch.git = nil // it may remove that whatever the rules say
	}
	reason := o.reasonToHold(ch)
	hostAt, isOnHost := o.hostChild(at)
	if isDir {
		isEmpty, isEmptyOnHost := o.isEmpty(ch.path)
		if !isEmpty {
			return vfs.Unlinked{}, syscall.ENOTEMPTY
		}
		if reason == "" && !isEmptyOnHost {
			reason = "the removal of something in it is held"
		}
	}
	if reason == "" && isOnHost {
		defer o.watchHead(ch.path)()
		return o.FS.Remove(ch.caller, hostAt, isDir)
	}
	return o.removeFromStore(ch, reason, attr)
}

// isEmpty reports whether a directory is empty for the sandbox, and whether it is for the host.
func (o *FS) isEmpty(dir string) (forSandbox, forHost bool) {
	var onHost []string
	if o.hostHasDir(dir) {
		var err error
		onHost, err = o.FS.Names(dir)
		if err != nil {
			return false, false
		}
	}
	hasFile := slices.ContainsFunc(append(o.store.NamesIn(dir), onHost...), func(name string) bool {
		path := vfs.Join(dir, name)
		_, err := o.current(path)
		isRemoved := o.store.Serves(path) && !o.store.Exists(path)
		return err != syscall.ENOENT && !isRemoved
	})
	return !hasFile, len(onHost) == 0
}

func (o *FS) removeFromStore(ch *change, reason string, attr vfs.Attr) (vfs.Unlinked, error) {
	_, hasCopy := o.store.Stat(ch.path)
	entry, c, err := o.admit(ch, reason)
	if err != nil {
		return vfs.Unlinked{}, err
	}
	defer o.settle(ch.caller, ch.path)
	removed := vfs.Unlinked{Attr: attr}
	if hasCopy {
		removed, err = o.copies.Remove(c, o.copyRef(ch.path), false)
	} else {
		_, err = o.copies.Enforcer().Authorize(c, &authz.Op{Kind: ch.kind, Path: ch.path})
	}
	if err == nil {
		err = o.store.Put(entry, hold.Version{}, nil)
	}
	if err != nil {
		removed.Close()
		return vfs.Unlinked{}, err
	}
	return removed, nil
}
