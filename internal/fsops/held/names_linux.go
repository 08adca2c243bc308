package held

import (
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Create makes a regular file and opens it.
func (b *Backend) Create(c vfs.Caller, at vfs.ChildRef, flags int, n vfs.CreateSpec) (vfs.File, vfs.Attr, error) {
	if b.becomesPlaceholder(c, at) {
		n.Mode |= syscall.S_IFREG
		attr, err := b.addPlaceholder(c, at, n)
		if err != nil {
			return nil, attr, err
		}
		return &emptyFile{backend: b, attr: attr, flags: flags}, attr, nil
	}
	return b.createReal(c, at, flags, n)
}

// createReal is Create through the enforcer. The file replaces any placeholder of that name.
func (b *Backend) createReal(c vfs.Caller, at vfs.ChildRef, flags int, n vfs.CreateSpec) (vfs.File, vfs.Attr, error) {
	op := groups.Create
	if flags&syscall.O_APPEND != 0 {
		op = groups.CreateAppend
	}
	if err := b.prepareFolder(c, authz.Create, at, op); err != nil {
		return nil, vfs.Attr{}, err
	}
	file, attr, err := b.router.Create(c, b.table.realName(at), flags, n)
	if err != nil {
		return nil, attr, err
	}
	return file, b.madeReal(at, attr), nil
}

// Make creates a folder, a symlink, or what mknod does.
func (b *Backend) Make(c vfs.Caller, at vfs.ChildRef, n vfs.CreateSpec) (vfs.Attr, error) {
	if n.Mode&syscall.S_IFMT == syscall.S_IFDIR && b.becomesPlaceholder(c, at) {
		return b.addPlaceholder(c, at, n)
	}
	return b.makeReal(c, at, n)
}

// makeReal is Make through the enforcer. The file replaces any placeholder of that name.
func (b *Backend) makeReal(c vfs.Caller, at vfs.ChildRef, n vfs.CreateSpec) (vfs.Attr, error) {
	kind := authz.Mknod
	op := groups.Create
	switch n.Mode & syscall.S_IFMT {
	case syscall.S_IFDIR:
		kind = authz.Mkdir
		op = groups.Mkdir
	case syscall.S_IFLNK:
		kind = authz.Symlink
	}
	if err := b.prepareFolder(c, kind, at, op); err != nil {
		return vfs.Attr{}, err
	}
	attr, err := b.router.Make(c, b.table.realName(at), n)
	if err != nil {
		return attr, err
	}
	return b.madeReal(at, attr), nil
}

// madeReal gives the attributes to show for a file that the enforcer has just made.
func (b *Backend) madeReal(at vfs.ChildRef, attr vfs.Attr) vfs.Attr {
	if _, found := b.table.named(at); found {
		b.table.replace(at, attr)
	}
	return b.table.shown(attr)
}

// becomesPlaceholder reports whether what c is creating is to be a placeholder. The kernel has
// found the name free, but the host may have taken it since. The enforcer answers for that.
func (b *Backend) becomesPlaceholder(c vfs.Caller, at vfs.ChildRef) bool {
	if !b.Enforcer().MakesPlaceholder(c, at.Path) {
		return false
	}
	_, err := b.Peek(at)
	return err == syscall.ENOENT || err == vfs.ErrHidden
}

func (b *Backend) addPlaceholder(c vfs.Caller, at vfs.ChildRef, n vfs.CreateSpec) (vfs.Attr, error) {
	mode := n.Mode & (syscall.S_IFMT | 0o777) &^ n.Umask
	attr, added := b.table.add(at, mode, c.Owner)
	if !added {
		reason := fmt.Sprintf("a session can have only %d empty mount points; remove some", maxPlaceholders)
		return attr, b.refuse(c, authz.Create, at.Path, groups.Create, syscall.ENOSPC, reason)
	}
	return attr, nil
}

// prepareFolder makes a name's folder real if it is a placeholder. It first refuses the
// operation if the policy denies each of ops there, so that a refusal leaves no folder on the host.
func (b *Backend) prepareFolder(c vfs.Caller, kind authz.Kind, at vfs.ChildRef, ops ...groups.Op) error {
	if !b.needsFolder(at) {
		return nil
	}
	if err := b.refuseIfDenied(c, kind, at.Path, ops...); err != nil {
		return err
	}
	return b.materialize(c, at.Folder)
}

// materialize makes a placeholder real, as c's own mkdir or creation. It does nothing if id is not a placeholder's.
func (b *Backend) materialize(c vfs.Caller, id vfs.FileID) error {
	p, found := b.table.withID(id)
	if !found {
		return nil
	}
	_, err := b.makeReal(c, p.name, vfs.CreateSpec{Mode: p.attr.Mode})
	if err == syscall.EEXIST {
		// Another process or the host was first, and looking at its file replaces the placeholder.
		_, err = b.Peek(p.name)
	}
	if err == nil {
		b.announce(p.name)
	}
	return err
}

// announce tells the kernel that a placeholder's name is now in its folder's listing.
func (b *Backend) announce(at vfs.ChildRef) {
	dir, _ := vfs.Split(at.Path)
	b.listingChanged(dir)
}

// Link gives a file a further name. A placeholder or a private file cannot have one.
func (b *Backend) Link(c vfs.Caller, o vfs.NodeRef, to vfs.ChildRef) (vfs.Attr, error) {
	if b.table.has(o.FileID) || b.isBoundary(o.Path) || b.isBoundary(to.Path) {
		return vfs.Attr{}, syscall.EXDEV
	}
	if err := b.prepareFolder(c, authz.Link, to, groups.Link); err != nil {
		return vfs.Attr{}, err
	}
	attr, err := b.router.Link(c, b.table.realObject(o), b.table.realName(to))
	return b.table.shown(attr), err
}

// Remove is rmdir or unlink. The placeholders in a folder go with it, since no listing shows them.
func (b *Backend) Remove(c vfs.Caller, at vfs.ChildRef, isDir bool) (vfs.Unlinked, error) {
	if isDir && b.hasCopyBeneath(at.Path) {
		return vfs.Unlinked{}, syscall.ENOTEMPTY
	}
	if p, found := b.table.named(at); found {
		b.table.removeAll(at.Path)
		p.attr.Nlink = 0
		return vfs.Unlinked{Attr: p.attr}, nil
	}
	left, err := b.router.Remove(c, b.table.realName(at), isDir)
	if err == nil && isDir {
		b.table.removeAll(at.Path)
	}
	left.Attr = b.table.shown(left.Attr)
	return left, err
}

// Rename is renameat2. A real file may replace a placeholder, but a placeholder cannot move: on EXDEV, mv copies it.
func (b *Backend) Rename(c vfs.Caller, from, to vfs.ChildRef, flags uint32) (vfs.Renamed, error) {
	b.renaming.RLock()
	defer b.renaming.RUnlock()
	exchanges := flags&unix.RENAME_EXCHANGE != 0
	_, fromPlaceholder := b.table.named(from)
	_, toPlaceholder := b.table.named(to)
	if fromPlaceholder || toPlaceholder && exchanges {
		return vfs.Renamed{}, syscall.EXDEV
	}
	// A rename across the boundary is about to fail, and needs no folder.
	if !b.isBoundary(from.Path) {
		if err := b.prepareFolder(c, authz.Rename, to, groups.MoveIn, groups.Create); err != nil {
			return vfs.Renamed{}, err
		}
	}
	done, err := b.router.Rename(c, b.table.realName(from), b.table.realName(to), flags)
	if err != nil {
		return done, err
	}
	if !exchanges {
		b.table.removeAll(to.Path)
	}
	b.table.swap(from.Path, to.Path)
	if done.Replaced != nil {
		done.Replaced.Attr = b.table.shown(done.Replaced.Attr)
	}
	return done, nil
}
